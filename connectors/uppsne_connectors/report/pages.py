"""What each page shows, and its rendering. All data is escaped, and no page loads from another host."""

import json
import secrets
from contextlib import suppress
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from uppsne_connectors.report.charts import check_value, comparison_chart, night_charts, training_chart
from uppsne_connectors.report.wording import for_page
from uppsne_core.pipeline.health import Health, Level, run_health
from uppsne_core.pipeline.manifest import now
from uppsne_core.pipeline.states import Run, current
from uppsne_core.pipeline.store import DETAILS, Store

if TYPE_CHECKING:
    from uppsne_core.pipeline.comparison import Comparison

SHOWN_RUNS = 60


def figure(value: float | None, form: str = "") -> str:
    if value is None:
        return "–"
    return format(value, form or (",.0f" if value == int(value) else ".4g"))


_templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.filters["figure"] = figure
_templates.globals |= {"check_value": check_value}


def chart_library() -> Path:
    return Path(str(files("plotly") / "package_data" / "plotly.min.js"))


def render(template: str, in_airflow: bool = False, /, **view: Any) -> str:
    view |= {"nonce": secrets.token_hex(16), "in_airflow": in_airflow, "now": now()}
    return _templates.get_template(f"{template}.html").render(worded=partial(for_page, in_airflow=in_airflow), **view)


def nights_view(history: list[Run]) -> dict[str, Any]:
    shown = history[-SHOWN_RUNS:]
    return {"runs": shown[::-1], "head": current(history), "data": {"charts": night_charts(shown)}}


def run_view(store: Store, run: Run) -> dict[str, Any]:
    path = store.folder(run.id) / DETAILS
    details = None
    with suppress(FileNotFoundError, ValueError):  # the page does without a pruned or damaged one
        details = json.loads(path.read_bytes()) if run.done("gate") else None
    losses = run.figures.train.losses if run.figures.train else []
    data = {"charts": [training_chart(losses)] if any(losses) else [], "map": details}
    return {"title": f"Run {run.id}", "run": run, "health": run_health(run), "details": details, "data": data}


def standalone_report(store: Store, run: Run) -> str:
    return render("run", library=chart_library().read_text(encoding="utf-8"), **run_view(store, run))


def comparison_page(result: "Comparison") -> str:
    level: Level = "none" if not result.clear else "good" if result.lead.value > 0 else "warning"
    view = {"health": Health(level, result.verdict, f"{result.method} {result.caveat}"), "title": "uppsne compare"}
    data = {"charts": list(map(comparison_chart, result.groups))}
    return render("compare", library=chart_library().read_text(encoding="utf-8"), result=result, data=data, **view)
