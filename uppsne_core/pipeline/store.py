"""The state folder, which holds one output's runs. It imports no numeric library."""

import json
import re
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from filelock import FileLock, Timeout
from upath import UPath

from uppsne_core.errors import InputError, TransientError, check_format, suggest
from uppsne_core.io import format1
from uppsne_core.io.atomic import atomic, is_local
from uppsne_core.pipeline.manifest import FORMAT, now
from uppsne_core.pipeline.states import Run

RUN_ID = re.compile(r"\d{8}T\d{6}-[0-9a-f]{6}")
MANIFEST, DETAILS = "manifest.json", "details.json"
KEPT_MANIFESTS = 400


class Store:
    def __init__(self, location: Any) -> None:
        path = UPath(location)
        # Other processes write here too, so a cached listing of a bucket would go stale.
        self.root = path.resolve() if is_local(path) else UPath(location, use_listings_cache=False)

    def folder(self, run_id: str) -> UPath:
        if not RUN_ID.fullmatch(run_id):
            raise InputError(f"{run_id!r} is not a run id. `uppsne runs` lists them.")
        return self.root / "runs" / run_id

    def export(self, run_id: str) -> UPath:
        """A published run's vectors, for training other models."""
        return self.root / "vectors" / f"{run_id}.parquet"

    @staticmethod
    def new_id() -> str:
        return f"{now():%Y%m%dT%H%M%S}-{secrets.token_hex(3)}"

    def save(self, run: Run) -> None:
        with atomic(self.folder(run.id) / MANIFEST) as file:
            file.write(run.model_dump_json(indent=1).encode())

    def load(self, run_id: str) -> Run:
        if run := _read_manifest(self.folder(run_id)):
            return run
        hint = suggest(run_id, [run.id for run in self.history()])
        raise InputError(f"There is no run {run_id} in {self.root}. {hint}")

    def history(self) -> list[Run]:
        """Every run, oldest first."""
        with ThreadPoolExecutor(16) as pool:  # a bucket takes a round trip for each
            manifests = [run for run in pool.map(_read_manifest, self._run_folders()) if run]
        return sorted(manifests, key=lambda run: (run.started, run.id))

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep a second command out of a folder on disk. The system frees the lock when its holder dies."""
        if not is_local(self.root):
            yield
            return
        self.root.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock((self.root / "lock").path).acquire(timeout=0)
        except Timeout:
            raise TransientError(f"Another run is using {self.root}. Wait for it to end.") from None
        with held:
            yield

    def prune(self, keep: int) -> int:
        """Delete the data of all but the last `keep` published runs, and of other runs from before those."""
        if not (history := self.history()):
            return 0
        published = sorted((run for run in history if run.published), key=lambda run: run.serial)[-keep:]
        oldest = min(run.started for run in published) if len(published) == keep else history[0].started
        others = [run for run in history if not run.published and run.started >= oldest]
        # A run that stopped while publishing may be the one that the database names, and so the next one's start.
        unfinished = [run for run in others if run.began_to_publish]
        kept = {run.id for run in [*published, *others[-keep:], *unfinished]}
        outdated = [run for run in history if run.id not in kept and not run.pruned]
        for run in outdated:
            exports = self.export(run.id).parent.glob(f"*{run.id}*")  # with any draft that a killed run left
            for file in [*exports, *self.folder(run.id).iterdir()]:
                if file.name != MANIFEST:
                    file.unlink(missing_ok=True)
            run.expire()
            self.save(run)
        for run in history[:-KEPT_MANIFESTS]:
            if run.pruned:
                (self.folder(run.id) / MANIFEST).unlink(missing_ok=True)
                with suppress(OSError):  # a bucket has no empty folders
                    self.folder(run.id).rmdir()
        return len(outdated)

    def _run_folders(self) -> list[UPath]:
        with suppress(FileNotFoundError, NotADirectoryError):
            return [folder for folder in (self.root / "runs").iterdir() if RUN_ID.fullmatch(folder.name)]
        return []


def _read_manifest(folder: UPath) -> Run | None:
    path = folder / MANIFEST
    try:
        fields = json.loads(path.read_bytes())
        check_format(str(path), fields["format"], FORMAT)
        return Run.model_validate(format1.manifest(fields) if fields["format"] == 1 else fields)
    except FileNotFoundError:
        return None
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged. Restore it from a backup, or delete that run's folder.") from None
