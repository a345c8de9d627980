"""The docs, the compose file and the wheel."""

import re
import shutil
import subprocess
import sys
import zipfile

import pytest
import yaml

from tests.support import ROOT
from uppsne_connectors.config import Config
from uppsne_connectors.neo4j import cookbook

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_cookbook_shows_the_queries_that_are_tested():
    config = Config.load(ROOT / "dags/uppsne.toml")
    assert set(blocks("cookbook.md", "cypher")) == {
        cookbook.query(name, config) for name in cookbook.templates() if name not in ("signup", "people-you-may-know")
    }


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks("python.md", "python")[0], names := {})
    assert (names["vectors"].shape, names["newcomers"].shape) == ((3, 128), (1, 128))


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text()
    assert [
        name
        for part in Config.model_fields.values()
        for name in part.annotation.model_fields
        if f"| `{name}` |" not in page
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_compose_has_loopback_ports_health_checks_and_no_secret():
    compose = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())
    for name, service in compose["services"].items():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        assert name == "migrate" or service["healthcheck"]["test"]
        assert {volume.split(":")[0] for volume in service["volumes"]} <= {*compose["volumes"], "../dags"}
        secrets = [
            value for key, value in service["environment"].items() if re.search("(PASSWORD|SECRET|KEY|AUTH)$|CONN", key)
        ]
        assert all(re.search(r"\$\{\w+:\?", value) for value in secrets)


@pytest.mark.slow
def test_the_wheel_runs_the_demo_from_outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # the bytecode shows whose code ran
    for name in ("uppsne_core", "connectors"):
        shutil.copytree(ROOT / name, tmp_path / "source" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path / "source")
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, tmp_path / "source"], check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site := tmp_path / "site")
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"uppsne_core", "uppsne_connectors"}
    assert (site / "uppsne_connectors/report/templates/page.js").exists()
    for cached in ROOT.glob("uppsne_core/**/*.nb[ic]"):  # which saves compiling the same source again
        (target := site / cached.relative_to(ROOT)).parent.mkdir(exist_ok=True)
        shutil.copy(cached, target)
    # With -m, the working folder comes first on the path, so this runs the wheel's code.
    done = subprocess.run(
        [sys.executable, "-m", "uppsne_connectors", "demo", "--users", "500"], cwd=site, capture_output=True, text=True
    )
    assert "people-you-may-know" in done.stdout, done.stderr
    assert len(re.findall(r"^ *\d+ +-?\d+\.\d{3} +0\.\d{3} +\d+", done.stdout, re.MULTILINE)) == 10
    assert list(site.glob("uppsne_core/methods/joint/__pycache__/step.*.pyc"))
