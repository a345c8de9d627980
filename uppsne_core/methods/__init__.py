"""What all models share, and a folder for each. `tests/twins.py` holds a plain numpy twin of each kernel."""
