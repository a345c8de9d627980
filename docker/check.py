"""`make docker-check`: the image and the compose file, tried without Docker.

It rebuilds the official image's environment in a virtualenv, runs the Dockerfile's install line there, and runs the
nightly DAG with the compose file's settings on a real Postgres, whose programs must be on PATH.
"""

import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import platformdirs
import yaml

from uppsne_connectors.airflow.local import running_services
from uppsne_connectors.demo import set_up
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.sandbox import Sandbox, free_port

ROOT = Path(__file__).parent.parent
DOCKERFILE = (ROOT / "docker/Dockerfile").read_text().replace("\\\n", "")
RELEASED = "2026-09-18"  # the day after that of the image's Airflow, whose pins are the newest of that day
IMAGE_EXTRAS = (
    "aiobotocore,amazon,async,celery,cncf-kubernetes,common-io,common-messaging,docker,elasticsearch,fab,ftp,git,google,"
    "google-auth,graphviz,grpc,hashicorp,http,microsoft-azure,odbc,openlineage,pandas,postgres,redis,sendgrid,sftp,"
    "slack,snowflake,ssh,statsd"
)  # less ldap and mysql, which need a C library's headers


def build(home: Path) -> dict[str, str]:
    """Return the environment in which the image's programs run."""
    (version,), (line,) = re.findall(r"apache/airflow:([\d.]+)", DOCKERFILE), re.findall(r"RUN (pip .*)", DOCKERFILE)
    env = os.environ | {"HOME": str(home), "PATH": f"{home}/venv/bin{os.pathsep}{os.environ['PATH']}"}
    env |= {"XDG_CACHE_HOME": str(platformdirs.user_cache_path())}  # which would move with HOME
    subprocess.run([sys.executable, "-m", "venv", home / "venv"], check=True)
    uv = [str(ROOT / ".uv/bin/uv"), "pip"]
    image = ["--quiet", "--exclude-newer", RELEASED, f"apache-airflow[{IMAGE_EXTRAS}]=={version}"]
    subprocess.run([*uv, "install", "--python", home / "venv", *image], check=True)
    (home / "constraints.txt").write_bytes(subprocess.check_output([*uv, "freeze", "--python", home / "venv"]))
    (source := home / "source").mkdir()
    for name in (name for names in re.findall(r"COPY \S+ (.*) \S+", DOCKERFILE) for name in names.split()):
        copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
        copy(ROOT / name, source / name)
    subprocess.run(["bash", "-c", line.replace("/tmp/uppsne", str(source))], env=env, check=True)
    return env


@contextmanager
def postgres(password: str) -> Iterator[str]:
    """Yield its address. It will not run as root."""
    user, port = "nobody" if os.getuid() == 0 else None, free_port()
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(*command: str, sent: str | None = None) -> None:
            subprocess.run(command, input=sent, text=True, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-D", "data", "-U", "airflow", "-E", "UTF8", "--auth-local=trust", "--auth-host=scram-sha-256")
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            setup = f"ALTER USER airflow PASSWORD '{password}'; CREATE DATABASE airflow;"
            run("psql", "-h", folder, "-p", str(port), "-U", "airflow", "postgres", sent=setup)
            yield f"127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


def compose_environment(values: dict[str, str], hosts: dict[str, str]) -> dict[str, str]:
    """That of the `migrate` service, which has every setting, with the secrets and the hosts filled in."""
    settings = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]["migrate"]["environment"]
    filled = {
        name: re.sub(r"\$\{(\w+):[^}]*\}", lambda found: values[found[1]], text) for name, text in settings.items()
    }
    return {name: re.sub("|".join(hosts), lambda found: hosts[found[0]], text) for name, text in filled.items()}


def run_dag(url: str, password: str) -> None:
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as api:
        token = api.post("/auth/token", json={"username": "admin", "password": password}).json()["access_token"]
        api.headers["Authorization"], dag = f"Bearer {token}", "/api/v2/dags/uppsne_users"
        for _ in range(600):  # unpausing starts the latest missed run
            api.patch(dag, json={"is_paused": False})
            runs = api.get(f"{dag}/dagRuns").json().get("dag_runs")
            if runs and runs[0]["state"] in ("success", "failed"):
                break
            time.sleep(1)
        if "every check passed" not in (page := api.get("/uppsne/dags/uppsne_users").text):
            sys.exit(f"The DAG did not publish: {re.findall('(?s)<header.*</header>', page) or page}")


def main() -> None:
    with ExitStack() as stack:
        env = build(home := Path(stack.enter_context(TemporaryDirectory())))
        shutil.copytree(ROOT / "dags", home / "airflow/dags")
        sandbox = Sandbox(home / "neo4j")
        neo4j = sandbox.start()
        stack.callback(sandbox.stop, kill=True)
        set_up(stack.enter_context(Database(neo4j)), home / "airflow/dags", users=1000)
        values = {
            name: secrets.token_hex(32) for name in ("POSTGRES_PASSWORD", "ADMIN_PASSWORD", "API_SECRET", "JWT_SECRET")
        }
        values |= {
            "NEO4J_PASSWORD": neo4j.password or "",
            "FERNET_KEY": urlsafe_b64encode(secrets.token_bytes(32)).decode(),
        }
        port, database = free_port(), stack.enter_context(postgres(values["POSTGRES_PASSWORD"]))
        hosts = {
            "@postgres": f"@{database}",
            "api-server:8080": f"127.0.0.1:{port}",
            "neo4j:7687": neo4j.uri.partition("//")[2],
        }
        env |= compose_environment(values, hosts) | {"AIRFLOW_HOME": str(home / "airflow")}
        env |= {"AIRFLOW__API__HOST": "127.0.0.1", "AIRFLOW__API__PORT": str(port)}
        airflow, password = [str(home / "venv/bin/airflow")], values["ADMIN_PASSWORD"]
        subprocess.run([*airflow, "db", "migrate"], env=env, check=True, stdout=subprocess.DEVNULL)
        admin = "users create --username admin --role Admin --firstname - --lastname - --email admin@example.com"
        typed = {"input": f"{password}\n{password}\n".encode(), "start_new_session": True}  # as at its prompt
        subprocess.run([*airflow, *admin.split()], env=env, check=True, capture_output=True, **typed)  # type: ignore[call-overload]
        stack.enter_context(running_services(airflow, env, url := f"http://127.0.0.1:{port}"))
        run_dag(url, password)
    print("The image's environment is whole, and the nightly DAG published on Postgres.")


if __name__ == "__main__":
    main()
