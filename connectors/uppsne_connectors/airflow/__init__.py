"""DAG builders and the dashboard plugin. Importing them reads no file and loads no numeric library."""
