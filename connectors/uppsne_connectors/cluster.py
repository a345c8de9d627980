"""A Dask cluster as the workers of a job. TLS and timeouts come from Dask's own settings."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from upath import UPath

from uppsne_core.compiled.jit import core_digest
from uppsne_core.compiled.threads import Item, Result, Runner
from uppsne_core.errors import InputError, TransientError

NO_WORKERS_SECONDS = 300.0
RETRIES = 2  # of a task that raises; one whose worker dies is run again by Dask anyway


class DaskWorkers:
    def __init__(self, address: str) -> None:
        self._address = address

    def check(self, folder: UPath) -> None:
        with self._client() as client:
            _wait_for_workers(client)
            for question, ours in [((version, "uppsne"), version("uppsne")), ((core_digest,), core_digest())]:
                for worker, theirs in client.run(*question, on_error="return").items():
                    if theirs != ours:
                        raise InputError(
                            f"The Dask worker {worker} runs another version of uppsne ({theirs!r}, and this is "
                            f"{ours!r}). Nothing was written. Install the same one on every worker, and restart them."
                        )
            for worker, seen in client.run(folder.exists, on_error="return").items() if folder.exists() else ():
                if seen is not True:
                    raise InputError(
                        f"The Dask worker {worker} does not see {folder}. Put the state folder (for embed, --state) "
                        "on a volume that every worker mounts at the same path, or in a bucket that they may use."
                    )

    @contextmanager
    def connect(self) -> Iterator[Runner]:
        with self._client() as client:
            yield DaskRunner(client)

    @contextmanager
    def _client(self) -> Iterator[Any]:
        try:
            import distributed
        except ImportError:
            raise InputError("A cluster needs its extra. In the checkout, run: pip install '.[dask]'") from None
        try:
            client = distributed.Client(self._address, set_as_default=False)
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"The Dask scheduler {self._address!r} cannot be used ({error}). Write it as tcp://host:8786, or as "
                "tls://host:8786 with Dask's TLS settings."
            ) from None
        except OSError as error:
            raise TransientError(
                f"The Dask scheduler at {self._address} does not answer ({error}). Check the address, and that it runs."
            ) from None
        try:
            with client:
                yield client
        except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise TransientError(
                f"The Dask cluster lost a task: {error} Check its logs and memory, and run again."
            ) from None


class DaskRunner:
    def __init__(self, client: Any) -> None:
        _wait_for_workers(client)
        self._client, self.workers = client, sum(client.nthreads().values())

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        results = []
        for future in self._client.map(function, items, pure=False, retries=RETRIES):
            while True:
                try:
                    results.append(future.result(timeout=5))
                    break
                except TimeoutError:
                    if future.status == "error":
                        raise
                    _wait_for_workers(self._client)
        return results


def _wait_for_workers(client: Any) -> None:
    deadline = time.monotonic() + NO_WORKERS_SECONDS
    while not client.nthreads():
        if time.monotonic() > deadline:
            raise TransientError(
                f"The Dask cluster has had no worker for {NO_WORKERS_SECONDS:.0f} s. Start some, and run again."
            )
        time.sleep(0.5)
