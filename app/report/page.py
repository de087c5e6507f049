"""This module renders a report, in the same way for its team, for a shared link and for a file."""

import json
from functools import partial
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from ergocert.app.report import figures, plots, validation, workings
from ergocert.app.report.chart import Axis, Chart
from ergocert.app.report.course import course, is_on_the_headlines_plot
from ergocert.app.report.leaderboard import MOST_PARTS, breakdowns
from ergocert.app.report.monitoring import Monitoring
from ergocert.app.report.outlook import Forecasts, forecasts_of, outlook
from ergocert.app.report.promise import Terms
from ergocert.app.report.sentences import Sentences, over_what, warnings_of
from ergocert.app.report.wiring import wiring
from ergocert.core import wording
from ergocert.core.certificate.assembly.plot_data import Details
from ergocert.core.certificate.conclusions.headline import worst_first
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.certificate.records.entry import Entry
from ergocert.core.certificate.words.next_period import IF_AS_BEFORE
from ergocert.core.certified import CertifiedModel
from ergocert.core.fitting.result import Diagnostics
from ergocert.core.model import Model
from ergocert.core.model.start import Start
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import status_of
from ergocert.core.tables.description import describe_clock
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.spoken import date_of
from ergocert.core.wording import counted

_MOST_GROUPS, _WORST_GROUPS = 800, 100

_templates = Environment(
    loader=PackageLoader("ergocert.app", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)
_templates.globals |= {
    "wording": wording,
    "TONES": {"passed": "good", "failed": "bad", "undecided": "open"},
    "IF_AS_BEFORE": IF_AS_BEFORE,
    "MOST_POINTS": plots.MOST_POINTS,
    "MOST_PARTS": MOST_PARTS,
    "over_what": over_what,
    "linear_axis": Axis.linear,
}
_templates.filters |= {
    "about": figures.about,
    "at_most": figures.at_most,
    "percentage": figures.percentage,
    "counted": counted,
    "fields_named": wording.fields_named,
    "date": date_of,
    "commas": "{:,}".format,
    "as_json": partial(json.dumps, ensure_ascii=False),
}
_PLOT = _templates.from_string('{% from "report/drawings.html" import plot %}{{ plot(chart) }}')


class Exhibits(NamedTuple):
    """Holds what a report shows beside the certificate. Any part may be missing."""

    details: Details | None = None
    model: Model | None = None
    diagnostics: Diagnostics | None = None
    latest_rows: Table | None = None  # a forecast starts from them

    def clock(self, certificate: Certificate) -> Clock:
        """Return the clock of the latest rows, the model or the evidence. Older certificates store none."""
        if self.latest_rows is not None:
            return self.latest_rows.clock
        if self.model:
            return self.model.encoding.clock
        return certificate.evidence_layout.clock if certificate.evidence_layout else Clock()


def _worst_groups(view: Certificate) -> list[Entry]:
    """Return the groups to list: all of them, or only the worst if there are very many."""
    if len(view.groups) <= _MOST_GROUPS:
        return view.groups
    return worst_first(view.groups, view.metric.definition.better)[:_WORST_GROUPS]


def _section(
    view: Certificate,
    place: int,
    exhibits: Exhibits,
    forecasts: Forecasts | None,
    monitor: Monitoring,
    state: MonitorState,
) -> dict[str, Any]:
    """Gather the template's values for the target at index `place`: its sentences, entries and plots."""
    details, model, diagnostics, _ = exhibits
    says, top, so_far = Sentences(view, monitor.says.clock), view.leading, monitor.status
    forward = (terms := Terms(says, so_far.promises)).long_run
    asked = [one for one in view.requirements if one.target == top.target and not is_on_the_headlines_plot(says, one)]
    compared = [one for one in view.comparisons if (one.claim, one.predictor) == ("next_period", top.predictor)]
    totals = forecasts.totals if forecasts else {}
    held_out = details["holdout"][place] if details else None
    return {
        "view": view,
        "says": says,
        "top": top,
        "terms": terms,
        "forward": forward,
        "course": terms.promise and course(says, terms.promise, terms.from_own_on),
        "compared_course": course(says, compared[0]) if compared else None,
        "required_courses": [(one, chart) for one in asked if (chart := course(says, one))],
        "monitor": monitor,
        "held_out": held_out,
        "groups": _worst_groups(view),
        "outlook": forecasts and outlook(says, forecasts.path, forecasts.history, held_out),
        "totals": {
            name: one and forecasts and outlook(says, one, forecasts.history, None) for name, one in totals.items()
        },
        "predictions": held_out and plots.predictions(says, held_out),
        "is_sampled": held_out and plots.is_sampled(says, held_out),
        "errors_over_time": held_out and plots.errors_over_time(says, held_out),
        "errors_by_step": plots.errors_by_step(says),
        "coverage_by_step": plots.coverage_by_step(says),
        "recent_spells": plots.recent_spells(monitor.says, so_far),
        "running_average": plots.running_average(monitor.says, state, so_far),
        "exceptions": held_out and validation.exceptions(says, held_out),
        "calibration": validation.calibration(view),
        "classical": list(validation.classical_lines(view)),
        "assumed": validation.assumed(view),
        "windows": workings.windows(view),
        "dependence": workings.dependence(view, forward),
        "what_if": workings.what_if(says, forward),
        "temperatures": model and diagnostics and workings.temperature_path(says, diagnostics.path, model.temperature),
    }


def render_plot(chart: Chart) -> str:
    """Draw one chart as a `figure` element, just as a report would."""
    return _PLOT.render(chart=chart)


def render(
    certificate: Certificate,
    exhibits: Exhibits,
    state: MonitorState | None = None,
    first: Certificate | None = None,
    start: Start | None = None,
) -> str:
    """Render a certificate's report as one self-contained HTML page.

    `state` is its monitor's, if it has one. A renewal shares the monitor of the certificate `first`. The forecast
    starts from `start`, or else from the latest rows, unless a worker has yet to count them.
    """
    watched, state, clock = first or certificate, state or MonitorState(), exhibits.clock(certificate)
    overall, model, latest = status_of(watched, state), exhibits.model, exhibits.latest_rows
    forecasts = None
    if model and latest and not overall.counting:
        certified = CertifiedModel(model, certificate, state.intervals)
        forecasts = forecasts_of(certified, certified.start_at(start or latest))
    views = watched.by_target()
    monitors = {
        view.headline.target: (Monitoring(Sentences(view, clock), status), kept)
        for view, kept, status in zip(views, state.by_target(len(views)), overall.targets or [overall], strict=True)
    }
    sections = [
        _section(view, place, exhibits, forecasts, *monitors[view.headline.target])
        for place, view in enumerate(certificate.by_target())
    ]
    names = [one.candidate for one in certificate.leaderboard or []]
    return _templates.get_template("report/report.html").render(
        certificate=certificate,
        sections=sections,
        exhibits=exhibits,
        time=describe_clock(clock).to_dict() if latest and clock.columns else None,
        dates=clock.dates,
        warnings=warnings_of(certificate),
        headlines={view.leading.candidate: view.leading for view in certificate.by_candidate()},
        breakdowns=list(breakdowns(sections[0]["says"], names, certificate.ranking)) if certificate.ranking else [],
        wiring=model and wiring(model),
    )
