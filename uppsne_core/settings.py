"""How settings are checked, and those of the gate. The methods and the connectors add their own."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from uppsne_core.errors import InputError, suggest


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_settings(cls, given: object) -> object:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"unknown setting {name!r}. {suggest(name, cls.model_fields)}")
        return given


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
