"""Names by which the DAGs, their tasks and the dashboard find each other."""

TAG = "uppsne"
XCOM_KEY = "uppsne"
