"""What a user may say about the model. It imports no numeric library."""

from typing import Any, Self

from pydantic import Field, model_validator

from uppsne_core.methods.registry import KINDS, ModelKind, hyperparameters_of
from uppsne_core.methods.trials import Changes
from uppsne_core.settings import Section

OVERRIDES = ("rounds", "walks", "window")  # the hyperparameters that are also settings


class ModelSettings(Section):
    kind: ModelKind = "joint"
    dimensions: int = Field(default=128, ge=8, le=2048, multiple_of=2)
    seed: int = Field(default=0, ge=0)
    tune: bool = True
    rounds: int | None = Field(default=None, ge=1, le=10_000)
    walks: int | None = Field(default=None, ge=1, le=1000)
    window: int | None = Field(default=None, ge=1, le=100)
    threads: int | None = Field(default=None, ge=1, le=1024)

    @property
    def overrides(self) -> dict[str, int]:
        return {name: value for name in OVERRIDES if (value := getattr(self, name))}

    def hyperparameters(self, changes: Changes | None = None) -> Any:
        """The defaults with these changes. What the user set stands above both."""
        return hyperparameters_of(self.kind).model_validate((changes or {}) | self.overrides)

    @model_validator(mode="after")
    def _overrides_exist(self) -> Self:
        for name in self.overrides.keys() - hyperparameters_of(self.kind).model_fields.keys():
            owner = next(kind for kind in KINDS if name in hyperparameters_of(kind).model_fields)
            raise ValueError(f"{name} is a setting of the {owner!r} model. Remove it, or choose that model.")
        return self
