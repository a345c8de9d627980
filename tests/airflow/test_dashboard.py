"""Runs through the real scheduler, seen through Chromium."""

import html
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import httpx
import psutil
import pytest
from playwright.sync_api import expect

from tests.airflow.api import Api, eventually
from tests.support import ROOT, Deployment, cli, wipe
from uppsne_connectors.airflow.local import AIRFLOW, running_airflow
from uppsne_connectors.demo import CONFIG
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.sandbox import free_port

HOSTILE = "<img src=x onerror=alert(1)><b>&amp;"
EXTRA_DAGS = """
from datetime import timedelta
from pathlib import Path
from airflow.sdk import DAG, BaseNotifier, SyncCallback, task
from uppsne_connectors.airflow.dags import nightly_dag, vectors_asset

HERE = Path(__file__).parent

class Touch(BaseNotifier):
    def notify(self, context):
        (HERE / "failure.txt").write_text(str(context["exception"]))

broken = nightly_dag(
    "broken", HERE / "missing.toml", schedule=None, on_failure=[Touch()],
    on_late=SyncCallback("late.touch", {"path": str(HERE / "late.txt")}), late_after=timedelta(0),
)
offline = nightly_dag("offline", HERE / "offline.toml", "gone", schedule=None)
waiting = nightly_dag("waiting", HERE / "offline.toml", schedule=None, is_paused_upon_creation=True)
with DAG("downstream", schedule=[vectors_asset("users")]):
    task(lambda: None, task_id="use")()
"""
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def airflow(servers, airflow_env):
    """A running Airflow whose nightly DAG has made one run with no logical date."""
    home = Path(airflow_env["AIRFLOW_HOME"])
    nightly = home / "dags/uppsne_nightly.py"
    nightly.write_text(nightly.read_text().replace('"0 2 * * *"', "None"))
    (home / "dags/extra.py").write_text(EXTRA_DAGS)
    (home / "dags/offline.toml").write_text(CONFIG)
    (home / "late.py").write_text("def touch(path, **context):\n    open(path, 'w').close()\n")
    env = airflow_env | {"AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False", "PYTHONPATH": str(home)}
    (home / "xcoms").mkdir()
    env |= {"AIRFLOW__CORE__XCOM_BACKEND": "airflow.providers.common.io.xcom.backend.XComObjectStorageBackend"}
    env |= {"AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_PATH": (home / "xcoms").as_uri()}
    env |= {"AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_THRESHOLD": "0"}
    env |= {"AIRFLOW_CONN_GONE": f"neo4j://127.0.0.1:{free_port()}"}
    with Database(servers()[1]) as database, running_airflow(env) as login:
        wipe(database)
        site = Deployment(database, home / "dags", 1200, 12_000, (ROOT / "dags/uppsne.toml").read_text())
        database.write("MATCH (u:User {city: 'London'}) SET u.city = $text", text=HOSTILE)
        with Api(login) as api:

            def banner(path):
                page = api.get(f"/uppsne/dags/{path}").text
                return html.unescape(re.sub("<[^>]+>", " ", re.search("<header.*</header>", page, re.DOTALL)[0]))

            eventually(lambda: api.get("/api/v2/dags/uppsne_users").is_success)
            empty = api.get("/uppsne/dags/uppsne_users").text
            yield SimpleNamespace(
                home=home,
                env=env,
                login=login,
                api=api,
                site=site,
                run=api.run,
                banner=banner,
                empty=empty,
                first=api.run("uppsne_users"),
            )


@pytest.fixture
def page(browser):
    """A page that must raise no dialog or script error of ours, and whose frames must ask no other host."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 800}), []
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.route(
        re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: (faults.append(route.request.url), route.abort())
    )
    yield page
    page.close()
    assert not faults


def test_the_scheduler_publishes_and_wakes_downstream_dags(airflow, servers):
    assert (airflow.first["state"], airflow.first["logical_date"]) == ("success", None)
    airflow.site.assert_holds(airflow.site.store.history()[0])
    assert eventually(lambda: airflow.api.get("/api/v2/dags/downstream/dagRuns").json()["dag_runs"])
    assert re.search(
        r"Training: (\d+) of \1", next(airflow.home.glob("logs/*uppsne_users/*/task_id=train/*.log")).read_text()
    )
    files = [file.read_bytes() for file in airflow.home.rglob("*") if file.is_file()]
    assert not any(servers()[1].password.encode() in content for content in files)
    sockets = [
        socket
        for child in psutil.Process().children(recursive=True)
        if child.is_running()
        for socket in child.net_connections()
    ]
    assert {socket.laddr.ip.removeprefix("::ffff:") for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}


def test_failures_and_late_runs_reach_the_notifiers(airflow):
    assert airflow.run("uppsne_broken")["state"] == "failed"
    assert eventually(lambda: (airflow.home / "dags/late.txt").exists(), 60)
    assert "missing.toml" in (airflow.home / "dags/failure.txt").read_text()
    assert re.search(
        r"(?s)There is no \S*missing.toml.*failed before it began.*config argument", airflow.banner("uppsne_broken")
    )


def test_queued_retrying_and_mistyped_runs_are_called_so(airflow):
    airflow.run("uppsne_waiting", wait=False)
    assert re.search("(?s)A run is queued.*unpaused", airflow.banner("uppsne_waiting"))
    run_id = airflow.run("uppsne_offline", wait=False)["dag_run_id"]
    eventually(lambda: "Retrying check. Neo4j does not answer at" in airflow.banner("uppsne_offline"), 90)
    page = airflow.api.get(f"/uppsne/dags/uppsne_offline/runs/{quote(run_id)}").text
    assert "Retrying check" in page
    assert not any(words in page for words in ("a first run", "Errno", "Details:", "Failed"))
    airflow.api.patch(f"/api/v2/dags/uppsne_offline/dagRuns/{quote(run_id)}", json={"state": "failed"})
    assert re.search(
        "(?s)✕ Neo4j does not answer.*failed in check.*connection's host", airflow.banner("uppsne_offline")
    )
    real = airflow.site.store.history()[0].id
    assert f"Did you mean '{real}'" in airflow.banner(f"uppsne_users/history/{real[:-1]}")
    assert list((airflow.home / "xcoms").rglob("*"))


def test_empty_states_say_what_to_do(airflow):
    assert "No run yet" in airflow.empty
    assert "does not make embeddings" in airflow.api.get("/uppsne/dags/downstream").text


def test_an_operator_finds_the_runs_figures_inside_airflow(airflow, page):
    def shot(name):
        if folder := os.environ.get("SCREENSHOTS"):
            page.wait_for_timeout(1000)
            page.screenshot(path=f"{folder}/{name}.png")

    run, url, frame = airflow.site.store.history()[0], airflow.login.url, page.frame_locator("iframe")
    page.goto(url)
    page.locator("input[name=username]").fill(airflow.login.username)
    page.locator("input[name=password]").fill(airflow.login.password)
    page.locator("button[type=submit]").click()
    page.get_by_role("link", name="Embeddings").click()
    expect(frame.locator(".banner", has_text="every check passed")).to_be_visible()
    shot("menu")

    page.goto(f"{url}/dags/uppsne_users")
    page.locator("a[href$='plugin/uppsne-dag']").click()
    expect(frame.locator(".tiles")).to_contain_text(f"{run.figures.gate.found():.1%}")
    expect(frame.locator(".chart .main-svg .cartesianlayer")).to_have_count(5)  # a first night has no drift
    assert frame.locator("html").evaluate("root => root.scrollWidth <= root.clientWidth")
    shot("dag")

    page.goto(f"{url}/dags/uppsne_users/runs/{quote(airflow.first['dag_run_id'])}/plugin/uppsne-dag_run")
    expect(frame.locator("#gate")).to_contain_text("friend recall")
    expect(frame.locator("#attributes")).to_contain_text(HOSTILE)
    frame.locator("#colour").select_option("city")
    expect(frame.locator("#map .legend")).to_contain_text(HOSTILE)
    expect(frame.locator("html")).not_to_have_class("dark")
    shot("run")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_class(re.compile("dark"))
    expect(frame.locator("html")).to_have_class("dark")
    shot("run-dark")

    airflow.site.database.write("MATCH (u:User) REMOVE u.school")
    page.goto(f"{url}/dags/uppsne_users/plugin/uppsne-dag")
    expect(frame.locator(".banner.good")).to_be_visible()
    airflow.run("uppsne_users", wait=False)
    eventually(lambda: "A run is under way" in airflow.banner("uppsne_users"), 60)
    expect(frame.locator(".banner.bad h1")).to_contain_text("coverage lost: school", timeout=180_000)  # with no reload
    expect(frame.locator(".banner code")).to_contain_text("uppsne accept")
    expect(frame.locator("body")).to_contain_text(f"The tiles are those of run {run.id}")
    shot("rejected-dark")
    frame.get_by_role("link", name=airflow.site.store.history()[-1].id).click()
    expect(frame.locator("#gate .bad").first).to_have_text("failed")


def test_clearing_a_published_run_from_extract_reads_the_graph_again(airflow):
    airflow.site.database.write("MATCH (u:User) SET u.school = 'School ' + u.id % 20 CREATE (:User {id: 5000 + u.id})")
    run_id = airflow.first["dag_run_id"]
    cleared = {"dag_run_id": run_id, "task_ids": ["extract"], "include_downstream": True, "only_failed": False}
    airflow.api.post(
        "/api/v2/dags/uppsne_users/clearTaskInstances", json=cleared | {"dry_run": False}
    ).raise_for_status()
    eventually(lambda: (last := airflow.site.store.history()[-1]).origin["run_id"] == run_id and last.done("gate"), 120)
    run = airflow.site.store.history()[-1]
    assert run.figures.extract.users == 2400
    assert run.id in airflow.api.get(f"/uppsne/dags/uppsne_users/runs/{quote(run_id)}").text


def test_the_report_is_the_run_page_in_one_file(airflow, page, tmp_path):
    run = airflow.site.store.history()[0]
    cli("report", run.id, "--config", airflow.site.path, "--out", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".tiles")).to_contain_text(f"{run.figures.verify.index_recall:.1%}")
    expect(page.locator("#map .point").first).to_be_visible()
    page.set_viewport_size({"width": 360, "height": 700})
    page.reload()
    assert page.locator("html").evaluate("root => root.scrollWidth <= root.clientWidth")
    assert page.locator(".banner h1").bounding_box()["width"] > 280


def test_each_route_needs_a_login_and_the_right_to_read_that_dag(airflow):
    run = airflow.site.store.history()[0]
    paths = [
        "dags/uppsne_users",
        f"dags/uppsne_users/history/{run.id}",
        f"dags/uppsne_users/runs/{quote(airflow.first['dag_run_id'])}",
    ]
    assert {httpx.get(f"{airflow.login.url}/uppsne/{path}").status_code for path in [*paths, "", "plotly.js"]} == {401}
    assert httpx.get(f"{airflow.login.url}/uppsne/openapi.json").status_code == 404

    env = airflow.env | {
        "AIRFLOW__CORE__AUTH_MANAGER": "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager"
    }
    subprocess.run([*AIRFLOW, "fab-db", "migrate"], env=env, check=True)
    script = [sys.executable, "-P", Path(__file__).with_name("rights.py"), *paths, ""]
    answers = json.loads(subprocess.run(script, env=env, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
    assert [status for status, _ in answers["anonymous"]] == [401] * 4
    assert [status for status, _ in answers["reader"]] == [200] * 4
    assert answers["other"] == [[403, False]] * 3 + [[200, False]]
    assert answers["reader"][3] == [200, True]


def test_the_rollback_tab_lists_runs_and_its_failures_reach_the_menu(airflow):
    eventually(lambda: "under way" not in airflow.banner("uppsne_users"))
    assert airflow.site.store.history()[0].id in airflow.api.get("/uppsne/dags/uppsne_users_rollback").text
    assert airflow.run("uppsne_users_rollback", rolback="previous")["state"] == "failed"
    assert re.search("(?s)✕ This DAG has no parameter.*rollback failed before it began", airflow.banner("uppsne_users"))
    assert "no parameter &#39;rolback&#39;" in airflow.api.get("/uppsne/").text
