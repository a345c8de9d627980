"""Names by which the DAGs, their tasks and the dashboard find each other."""

TAG = "uppsne"
XCOM_KEY = "uppsne"
ERROR_KEY = "uppsne_error"
ROLLBACK = "_rollback"  # ends the id of a rollback DAG
