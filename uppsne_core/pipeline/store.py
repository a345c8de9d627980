"""The state folder, which holds one output's runs. It imports no numeric library."""

import json
import re
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from upath import UPath

from uppsne_core.errors import Damaged, InputError, check_format, suggest
from uppsne_core.io import format1
from uppsne_core.io.atomic import atomic, is_local, private_folder, refuse_other_schemes, restrict
from uppsne_core.io.locks import exclusive
from uppsne_core.pipeline.manifest import FORMAT, now
from uppsne_core.pipeline.states import Run

RUN_ID = re.compile(r"\d{8}T\d{6}-[0-9a-f]{6}")
MANIFEST, DETAILS = "manifest.json", "details.json"


class Store:
    def __init__(self, location: Any, **bucket_options: Any) -> None:
        refuse_other_schemes(location)
        path = UPath(location)
        # Other processes write here too, so a cached listing of a bucket would go stale.
        self.root = path.resolve() if is_local(path) else UPath(location, use_listings_cache=False, **bucket_options)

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
        if isinstance(run := _read_manifest(self.folder(run_id)), Damaged):
            raise run
        if run:
            return run
        hint = suggest(run_id, [run.id for run in self.history()])
        raise InputError(f"There is no run {run_id} in {self.root}. {hint}")

    def history(self) -> list[Run]:
        """Every run whose manifest can be read, oldest first."""
        return self.survey()[0]

    def survey(self) -> tuple[list[Run], dict[str, Damaged]]:
        """Those, and what is wrong with each of the others."""
        folders = self.run_folders()
        with ThreadPoolExecutor(16) as pool:  # a bucket takes a round trip for each
            found = dict(zip((folder.name for folder in folders), pool.map(_read_manifest, folders), strict=True))
        runs = sorted((run for run in found.values() if isinstance(run, Run)), key=lambda run: (run.started, run.id))
        return runs, {run_id: error for run_id, error in found.items() if isinstance(error, Damaged)}

    def damage(self, run_id: str) -> Damaged | None:
        found = _read_manifest(self.folder(run_id)) if RUN_ID.fullmatch(run_id) else None
        return found if isinstance(found, Damaged) else None

    def exclusive(self) -> AbstractContextManager[None]:
        """Held by a command for all of its run."""
        return exclusive(self.root)

    def task(self, rollback: bool) -> AbstractContextManager[None]:
        """Held by a scheduler's task. A rollback need not wait for a night's training."""
        return exclusive(self.root / "tasks" / ("rollback" if rollback else "night"))

    @contextmanager
    def idle(self) -> Iterator[None]:
        with self.exclusive(), self.task(rollback=False), self.task(rollback=True):
            yield

    def make_private(self) -> None:
        """Close the folders that release 0.1 made with wider rights, and so all that is in them."""
        for folder in (Path(self.root.path, name) for name in ("runs", "vectors") if is_local(self.root)):
            if folder.exists():
                restrict(folder, private_folder(folder.parent))

    def run_folders(self) -> list[UPath]:
        with suppress(FileNotFoundError, NotADirectoryError):
            return [folder for folder in (self.root / "runs").iterdir() if RUN_ID.fullmatch(folder.name)]
        return []


def _read_manifest(folder: UPath) -> Run | Damaged | None:
    path = folder / MANIFEST
    try:
        fields = json.loads(path.read_bytes())
        check_format(str(path), fields["format"], FORMAT)
        return Run.model_validate(format1.manifest(fields) if fields["format"] == 1 else fields)
    except FileNotFoundError:
        return None
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError):
        return Damaged(f"{path} is damaged. Restore it from a backup.")
