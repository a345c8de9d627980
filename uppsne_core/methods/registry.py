"""The one place where a model's kind is looked up. It imports no numeric library until a method is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, get_args

from uppsne_core.errors import InputError
from uppsne_core.methods.hyperparameters import Hyperparameters

if TYPE_CHECKING:
    from uppsne_core.methods.interface import Method

ModelKind = Literal["joint", "profile"]  # each is a folder beside this file
KINDS: tuple[str, ...] = get_args(ModelKind)


def hyperparameters_of(kind: str) -> type[Hyperparameters]:
    found: type[Hyperparameters] = _part(kind, "parameters").PARAMETERS
    return found


def method_of(kind: str) -> "Method[Any]":
    found: Method[Any] = _part(kind, "method").METHOD
    return found


def _part(kind: str, module: str) -> Any:
    if kind not in KINDS:
        raise InputError(f"There is no model {kind!r}. Choose from: {', '.join(KINDS)}.")
    return import_module(f"{__package__}.{kind}.{module}")
