"""Runs DAGs with `dag.test()`, in a process that has Airflow's environment.

Each line of input is `[dag_id, conf]`, and each answer is a line with the tasks' states and the asset events so far.
"""

import json
import os
import sys
from datetime import timedelta

answers = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)

from airflow.dag_processing.dagbag import DagBag  # noqa: E402
from airflow.models.asset import AssetEvent  # noqa: E402
from airflow.models.xcom import XComModel  # noqa: E402
from airflow.utils.session import create_session  # noqa: E402
from sqlalchemy import select  # noqa: E402

for line in sys.stdin:
    dag_id, conf = json.loads(line)
    dag = DagBag().dags[dag_id]  # afresh, as a run leaves its conf in the params
    for task in dag.tasks:
        task.retry_delay = timedelta(0)
    run = dag.test(run_conf=conf)
    with create_session() as session:
        tasks = run.get_task_instances(session=session)
        answer = {
            "state": run.state,
            "tasks": {task.task_id: task.state for task in tasks},
            "tries": {task.task_id: task.try_number for task in tasks},
            "events": list(session.scalars(select(AssetEvent.extra).order_by(AssetEvent.id))),
            "xcoms": json.dumps(list(session.scalars(select(XComModel.value)))),
        }
    print(json.dumps(answer), file=answers)
