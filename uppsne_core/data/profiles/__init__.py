"""From raw attribute values to the sparse profile matrix."""
