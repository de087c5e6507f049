"""The one function that renders a report: for its team, for a shared link, and for a file."""

import json
import re
from functools import partial
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from ergocert.app.report import plots
from ergocert.app.report.chart import Axis
from ergocert.app.report.wiring import wiring
from ergocert.core import wording
from ergocert.core.certificate.details import Details
from ergocert.core.certificate.document import Certificate
from ergocert.core.certificate.entry import PREDICTORS, Entry
from ergocert.core.certificate.headline import badness, measured_entry, tightest
from ergocert.core.certificate.text.statements import extent, row_noun
from ergocert.core.certificate.text.verdict import demand
from ergocert.core.fitting.result import Diagnostics
from ergocert.core.model import Model
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import MonitorStatus, status_of

_MOST_GROUPS, _WORST_GROUPS = 800, 50
_FIELD = re.compile(r"(?<= )`([a-z_]+)`")


def _prose(text: str) -> Markup:
    """The core's sentences put the names of a spec's fields in backticks."""
    return Markup(_FIELD.sub(r"<code>\1</code>", str(escape(text))))


_templates = Environment(
    loader=PackageLoader("ergocert.app", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {
    "wording": wording,
    "PREDICTORS": PREDICTORS,
    "row_noun": row_noun,
    "demand": demand,
    "linear_axis": Axis.linear,
}
_templates.filters |= {
    "about": wording.about,
    "rounded_up": wording.upper,
    "rounded_down": wording.lower,
    "prose": _prose,
    "commas": "{:,}".format,
    "as_json": partial(json.dumps, ensure_ascii=False),
}


class Exhibits(NamedTuple):
    """What a report shows beside the certificate, as far as there is any."""

    details: Details | None = None
    model: Model | None = None
    diagnostics: Diagnostics | None = None


def _worst_groups(view: Certificate) -> list[Entry]:
    if len(view.groups) <= _MOST_GROUPS:
        return view.groups
    better = view.metric.definition.better
    return sorted(view.groups, key=lambda one: -badness(better, one.empirical or 0.0))[:_WORST_GROUPS]


def _section(
    view: Certificate, place: int, exhibits: Exhibits, state: MonitorState, so_far: MonitorStatus
) -> dict[str, Any]:
    details, model, diagnostics = exhibits
    top, better = view.leading, view.metric.definition.better
    long_run = [entry for entry in view.bounds if entry.claim == "long_run"]
    forward = top if top.claim == "long_run" else tightest(long_run, better)
    held_out = details and details["holdout"][place]
    return {
        "view": view,
        "top": top,
        "extent": extent(better, top) if top.stands else None,
        "forward": forward,
        "measured": measured_entry(view.bounds, top.predictor),
        "so_far": so_far,
        "plotted_rows": len(held_out["time"]) if held_out else 0,
        "predictions": held_out and plots.predictions(view, held_out),
        "shown_series": held_out and held_out.get("series"),
        "by_step": plots.by_step(view),
        "groups": _worst_groups(view),
        "windows": plots.windows(view),
        "dependence": plots.dependence(view, forward),
        "what_if": plots.what_if(view, forward),
        "path": model and diagnostics and plots.temperature_path(view, diagnostics.path, model.temperature),
        "monitor": plots.monitor(view, state, so_far),
    }


def render(certificate: Certificate, exhibits: Exhibits, state: MonitorState | None = None) -> str:
    views, state = certificate.by_target(), state or MonitorState()
    overall = status_of(certificate, state)
    each = zip(views, state.by_target(len(views)), overall.targets or [overall], strict=True)
    return _templates.get_template("report/report.html").render(
        certificate=certificate,
        sections=[_section(view, place, exhibits, kept, so_far) for place, (view, kept, so_far) in enumerate(each)],
        exhibits=exhibits,
        wiring=exhibits.model and wiring(exhibits.model),
    )
