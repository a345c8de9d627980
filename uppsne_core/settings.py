"""The settings of the job itself. Connectors add their own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from uppsne_core.errors import InputError, suggest

ModelKind = Literal["joint", "profile"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_settings(cls, given: object) -> object:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"unknown setting {name!r}. {suggest(name, cls.model_fields)}")
        return given


class ModelSettings(Section):
    kind: ModelKind = "joint"
    dimensions: int = Field(default=128, ge=8, le=2048, multiple_of=2)
    seed: int = Field(default=0, ge=0)
    rounds: int = Field(default=50, ge=1, le=10_000)
    walks: int | None = Field(default=None, ge=1, le=1000)
    window: int | None = Field(default=None, ge=1, le=100)
    threads: int | None = Field(default=None, ge=1, le=1024)

    @model_validator(mode="after")
    def _window_is_for_profile(self) -> Self:
        if self.window is not None and self.kind == "joint":
            raise ValueError("window is a setting of the 'profile' model. Remove it, or choose that model.")
        return self


class GateSettings(Section):
    max_loss: float = Field(default=0.2, ge=0, le=1)
    max_coverage_loss: float = Field(default=0.3, ge=0, le=1)
    min_stability: float = Field(default=0.9, ge=-1, le=1)
    min_recall_ratio: float = Field(default=0.5, ge=0)


@contextmanager
def explained(where: str) -> Iterator[None]:
    """Turn pydantic's errors into one message that names each bad setting."""
    try:
        yield
    except ValidationError as error:
        problems = [
            ".".join(map(str, problem["loc"]))
            + ": " * bool(problem["loc"])
            + problem["msg"].removeprefix("Value error, ")
            for problem in error.errors()
        ]
        raise InputError(f"Correct {where}: {'; '.join(problems)}") from None
