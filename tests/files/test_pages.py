"""What the pages say of a history of runs."""

from datetime import timedelta

from tests.memory import MemorySite
from uppsne_connectors.report import pages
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
