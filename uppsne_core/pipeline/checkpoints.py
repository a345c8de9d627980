"""Checkpoints, from which a killed run's training goes on."""

import time
from collections.abc import Callable
from typing import Any

from upath import UPath

from uppsne_core.io.tables import copied
from uppsne_core.methods.model import Model
from uppsne_core.methods.model_file import ModelFile, save_model
from uppsne_core.training.work import TrainingState

FILE = "checkpoint.npz"
SECONDS = 60.0
SHARE = 0.05  # of the time spent training, at most


def load_checkpoint(folder: UPath, digest: str) -> tuple[Model[Any], TrainingState] | None:
    if not (folder / FILE).exists() or (file := ModelFile(folder / FILE)).notes["digest"] != digest:
        return None
    return file.whole(copied), TrainingState(file.array("squares"), file.notes["losses"], file.notes["walks"])


def checkpointer(folder: UPath, model: Model[Any], digest: str) -> Callable[[TrainingState], None]:
    """A function to call after each round, which saves a checkpoint when one is due."""
    due = time.monotonic() + SECONDS

    def save_if_due(state: TrainingState) -> None:
        nonlocal due
        if (began := time.monotonic()) >= due:
            state.collect()
            notes = {"digest": digest, "losses": state.losses, "walks": state.walks}
            save_model(folder / FILE, model, notes, squares=state.squares)
            due = time.monotonic() + max(SECONDS, (time.monotonic() - began) / SHARE)

    return save_if_due
