"""User vectors from profiles and friendships, with no database, scheduler or terminal."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uppsne_core.estimator import UPPSNE

__all__ = ["UPPSNE"]


def __getattr__(name: str) -> Any:
    # Airflow imports this package whenever it parses a DAG, so the numeric stack loads on first use.
    if name == "UPPSNE":
        from uppsne_core.estimator import UPPSNE

        return UPPSNE
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
