"""Scores of vectors, with and without labels."""
