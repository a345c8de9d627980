"""The record of a tuning, which the model and the manifest both keep. It imports no numeric library."""

from pydantic import BaseModel

Changes = dict[str, int | float]


class Trial(BaseModel):
    changes: Changes  # to the best hyperparameters before it
    friends: float  # recall on the tuning's own hold-out
    newcomers: float | None
    gain: float = 0  # over the best before it, on the same users
    error: float = 0  # the gain's standard error
    won: bool = True


class Tuning(BaseModel):
    users: int = 0  # in the sample that the trials trained on
    queries: int = 0
    trials: list[Trial] = []  # the first is the default
    skipped: str = ""  # why there are none

    @property
    def chosen(self) -> Changes:
        return {name: value for trial in self.trials if trial.won for name, value in trial.changes.items()}
