"""Compiled inner loops. `tests/twins.py` holds a plain numpy twin of each."""
