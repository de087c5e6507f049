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
from ergocert.core.certificate.document import Certificate
from ergocert.core.certificate.text import phrases
from ergocert.core.certificate.text.summary import measured_entry, pick_headline
from ergocert.core.errors import steps
from ergocert.core.model import Model
from ergocert.core.monitor.state import Verdict, Watch, verdict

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
_templates.globals |= {"phrases": phrases, "steps": steps, "linear_axis": Axis.linear}
_templates.filters |= {
    "about": phrases.about,
    "rounded_up": phrases.upper,
    "prose": _prose,
    "commas": "{:,}".format,
    "as_json": partial(json.dumps, ensure_ascii=False),
}


class Exhibits(NamedTuple):
    """What a report shows beside the certificate, as far as there is any."""

    details: dict[str, Any] | None = None
    model: Model | None = None
    diagnostics: dict[str, Any] | None = None


def _section(view: Certificate, place: int, exhibits: Exhibits, watch: Watch, so_far: Verdict) -> dict[str, Any]:
    details, model, diagnostics = exhibits
    top = pick_headline(view.bounds)
    long_run = [entry for entry in view.bounds if entry.claim == "long_run"]
    forward = min(long_run, key=lambda entry: float("inf") if entry.bound is None else entry.bound)
    held_out = details and details["holdout"][place]
    return {
        "view": view,
        "top": top,
        "forward": forward,
        "measured": measured_entry(view.bounds, top.predictor),
        "so_far": so_far,
        "plotted_rows": len(held_out["time"]) if held_out else 0,
        "predictions": held_out and plots.predictions(view, held_out),
        "dependence": plots.dependence(view, forward),
        "what_if": plots.what_if(view, forward),
        "path": model and diagnostics and plots.temperature_path(view, diagnostics["path"], model.temperature),
        "monitor": plots.monitor(view, watch, so_far),
    }


def render(certificate: Certificate, exhibits: Exhibits, watch: Watch | None = None) -> str:
    views, watch = certificate.by_target(), watch or Watch()
    overall = verdict(certificate, watch)
    each = zip(views, watch.by_target(len(views)), overall.targets or [overall], strict=True)
    return _templates.get_template("report/report.html").render(
        certificate=certificate,
        sections=[_section(view, place, exhibits, own, so_far) for place, (view, own, so_far) in enumerate(each)],
        exhibits=exhibits,
        wiring=exhibits.model and wiring(exhibits.model),
    )
