"""Prints the status of each dashboard route for each kind of caller, under the FAB auth manager's per-DAG rights."""

import json
import sys

from airflow.api_fastapi.app import create_app, get_auth_manager
from fastapi.testclient import TestClient

app = create_app("core")
manager = get_auth_manager()
security = manager.security_manager
statuses = {}
with manager.flask_app.app_context():
    for caller, dag_id in {"anonymous": None, "reader": "uppsne_users", "other": "uppsne_users_rollback"}.items():
        cookies = {}
        if dag_id:
            role = security.add_role(caller)
            security.add_permission_to_role(role, security.create_permission("can_read", f"DAG:{dag_id}"))
            user = security.add_user(caller, caller, caller, f"{caller}@example.com", role, password="unused")
            cookies = {"_token": manager.generate_jwt(user)}
        answers = [TestClient(app, cookies=cookies).get(f"/uppsne/{path}") for path in sys.argv[1:]]
        statuses[caller] = [(answer.status_code, "uppsne_users<" in answer.text) for answer in answers]
print(json.dumps(statuses))
