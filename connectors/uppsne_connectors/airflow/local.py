"""`make airflow`: the sandbox, the demo data and Airflow, all on loopback."""

import json
import os
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil

from uppsne_connectors.demo import set_up
from uppsne_connectors.neo4j.credentials import Credentials
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.sandbox import Sandbox, free_port
from uppsne_core.errors import UppsneError

# The log servers of the scheduler and the triggerer would listen on every interface.
SERVICES = [["api-server"], ["dag-processor"], ["scheduler", "--skip-serve-logs"], ["triggerer", "--skip-serve-logs"]]
AIRFLOW = [sys.executable, "-m", "airflow"]
START_SECONDS = 240


class Login(NamedTuple):
    url: str
    username: str
    password: str


def environment(home: Path, neo4j: Credentials, port: int) -> dict[str, str]:
    """Settings for an Airflow in `home`. The connection lives in the environment, so Airflow does not store it."""
    address, url = urlsplit(neo4j.uri), f"http://127.0.0.1:{port}"
    connection = {"conn_type": "neo4j", "host": address.hostname, "port": address.port, "schema": neo4j.database}
    connection |= {"login": neo4j.username, "password": neo4j.password}
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")}
    return inherited | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}",
        "AIRFLOW_HOME": str(home),
        "AIRFLOW_CONN_NEO4J_DEFAULT": json.dumps(connection),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__PARALLELISM": "2",
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{url}/execution/",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(home / "login.json"),
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": url,
        "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(32),
    }


@contextmanager
def running_airflow(env: dict[str, str]) -> Iterator[Login]:
    """Airflow's simple login reads its password from a file, so that file is private and goes when Airflow stops."""
    home, login = Path(env["AIRFLOW_HOME"]), Login(env["AIRFLOW__API__BASE_URL"], "admin", secrets.token_hex(8))
    with ExitStack() as stack:
        log = stack.enter_context((home / "services.log").open("wb"))
        (home / "login.json").touch(mode=0o600)
        stack.callback((home / "login.json").unlink)
        (home / "login.json").write_text(json.dumps({login.username: login.password}))
        if subprocess.run([*AIRFLOW, "db", "migrate"], env=env, stdout=log, stderr=log).returncode:
            raise UppsneError(f"Airflow's database could not be set up. See {log.name}.")
        with running_services(AIRFLOW, env, login.url):
            yield login


@contextmanager
def running_services(airflow: list[str], env: dict[str, str], url: str) -> Iterator[None]:
    with ExitStack() as stack:
        log, services = stack.enter_context(Path(env["AIRFLOW_HOME"], "services.log").open("ab")), []
        for arguments in SERVICES:
            services.append(
                subprocess.Popen([*airflow, *arguments], env=env, stdout=log, stderr=log, start_new_session=True)
            )
            stack.callback(_stop, services[-1])
        deadline = time.monotonic() + START_SECONDS
        while not _is_healthy(url):
            if time.monotonic() > deadline or any(service.poll() is not None for service in services):
                raise UppsneError(f"Airflow did not start. See {log.name}.")
            time.sleep(1)
        yield


def _is_healthy(url: str) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), direct.open(f"{url}/api/v2/monitor/health", timeout=5) as response:
        health = json.load(response)
        return all(health[part]["status"] == "healthy" for part in ("scheduler", "dag_processor"))
    return False


def _stop(service: subprocess.Popen[bytes]) -> None:
    with suppress(psutil.NoSuchProcess):
        family = [psutil.Process(service.pid), *psutil.Process(service.pid).children(recursive=True)]
        service.terminate()
        for survivor in psutil.wait_procs(family, timeout=5)[1]:
            survivor.kill()


def _port() -> int:
    with socket.socket() as probe:
        return free_port() if probe.connect_ex(("127.0.0.1", 8080)) == 0 else 8080


def shell_line(credentials: Credentials, home: Path) -> str:
    exports = " ".join(f"{name}={shlex.quote(value)}" for name, value in credentials.environment().items())
    commands, dags = (shlex.quote(str(folder)) for folder in (Path(sys.executable).parent, home.resolve() / "dags"))
    return f'export {exports} PATH={commands}:"$PATH"; cd {dags}'


def main(dags: Path, home: Path) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    home.mkdir(mode=0o700, exist_ok=True)
    shutil.copytree(dags, home / "dags", dirs_exist_ok=True)
    sandbox = Sandbox(home / "neo4j")
    sandbox.stop()  # one that outlived an earlier start
    print("Starting Neo4j and Airflow. The first start downloads Neo4j, which takes a minute or two.", flush=True)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        credentials = sandbox.start()
        stack.callback(sandbox.stop)
        with Database(credentials) as database:
            set_up(database, home / "dags")
        login = stack.enter_context(running_airflow(environment(home.resolve(), credentials, _port())))
        print(f"Airflow is at {login.url}. Log in as {login.username} with the password {login.password}")
        print(f"To use the uppsne command on it, paste this into another shell:\n{shell_line(credentials, home)}")
        print("Unpause uppsne_users, then open Embeddings in the menu. Press Ctrl-C to stop.", flush=True)
        signal.pause()


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), Path(sys.argv[2]))
    except UppsneError as error:
        sys.exit(f"Error: {error}")
