"""What the pages say of a history of runs."""

import ast
import re
from datetime import timedelta

from tests.memory import MemorySite
from tests.support import ROOT
from uppsne_connectors.report import pages
from uppsne_connectors.report.wording import IN_AIRFLOW
from uppsne_core.pipeline.health import output_health


def test_a_good_rollback_names_its_run_and_a_lone_drift_point_has_a_tight_axis(tmp_path):
    site = MemorySite(tmp_path)
    first = site.run()
    site.unlink(site.pairs()[::2])
    site.run(accept=True)
    assert site.run(rollback="previous").failed_checks
    history = site.store.history()
    health = output_health(history, timedelta(hours=1))
    page = pages.render("nights", True, health=health, link="", library_url="", **pages.nights_view(history))
    assert (f"Restored run {first.id}" in page, f"rolled back to run {first.id}" in page, "Failed:" in page) == (
        True,
        True,
        False,
    )

    for _ in range(2):
        site.run(accept=True)
    (drift,) = (chart for chart in pages.night_charts(site.store.history()[-1:]) if "Drift" in chart["title"])
    assert 0.98 < drift["range"][0] < 1 <= round(drift["series"][0]["y"][0], 4) < drift["range"][1] < 1.002


def test_each_rewording_for_airflow_still_has_its_message():
    sources = [path for top in ("uppsne_core", "connectors") for path in (ROOT / top).rglob("*.py")]
    nodes = [node for path in sources if path.name != "wording.py" for node in ast.walk(ast.parse(path.read_text()))]
    texts = "\n".join(ast.unparse(node) for node in nodes if isinstance(node, ast.JoinedStr | ast.Constant))
    assert [pattern for pattern in IN_AIRFLOW if not re.search(pattern, texts)] == []
