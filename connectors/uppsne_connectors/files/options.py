"""How to read a users file and an edges file. It imports no numeric library."""

from collections.abc import Sequence
from dataclasses import dataclass

from uppsne_core.errors import InputError


@dataclass(frozen=True)
class FileOptions:
    id_column: str = "id"
    source_column: str = "source"
    target_column: str = "target"
    weight_column: str | None = None  # None takes a column named "weight" if there is one; "" takes none
    ignore: Sequence[str] = ()
    categories: Sequence[str] = ()
    lists: Sequence[str] = ()
    text: Sequence[str] = ()
    directed: bool = False
    encoding: str | None = None
    decimal: str | None = None
    date_format: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"There is no encoding {self.encoding!r}. Try utf-8, cp1252 or utf-16.") from None
