"""This says in plain words what each bound rests on, and what it assumes."""

import numpy as np

from ergocert.core.certificate.bounds.losses import Subject
from ergocert.core.certificate.bounds.one_sided import INFORMATION_BOUND
from ergocert.core.certificate.bounds.two_sided import TwoSidedBound
from ergocert.core.certificate.records.entry import Entry
from ergocert.core.errors import quote
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.metrics.metric import Metric
from ergocert.core.spec import Spec
from ergocert.core.wording import counted

_OF_STATE = {
    "certified": "It rests on the series being a Markov chain of the order that you gave.",
    "declared": "It rests on your word about how strongly rows depend on each other.",
    "conditional": "It is conditional on an estimate of how strongly whole rows, with inputs, depend on each other.",
}
_OF_ERRORS = (
    "It is conditional on an estimate of how strongly these errors depend on each other, which simulation supports "
    "and no theorem does."
)


def ground(entry: Entry) -> str | None:
    """Say in a sentence what an entry's bound assumes about dependence, or return None if the bound does not stand."""
    if not entry.stands:
        return None
    if entry.claim == "observed" and entry.status == "declared":
        return "It rests on your word that the series are independent of each other, and speaks of these rows alone."
    if entry.claim == "observed":
        return "It needs no assumption about dependence, and speaks of these rows alone."
    return _OF_ERRORS if entry.dependence_of == "errors" else _OF_STATE[entry.status]


def _of_predictions(subject: Subject, metric: Metric) -> list[str]:
    """List what any claim assumes of how the predictions were made and scored."""
    rows = subject.rows
    spec, listed = rows.spec, ["The spec, and where the data end, were not chosen by looking at these outcomes."]
    dates = rows.points.clock.dates
    if subject.predictor == "external":
        listed.append(
            f"Each prediction was made {dates.spans(spec.horizon, spec.furthest)} ahead, by a model that was not "
            "fitted or picked on these outcomes."
        )
    if subject.folds:
        listed.append(
            "It goes by the back-test's models, each fitted before the rows that it predicted. The served model was "
            "fitted up to the latest row, with a longer search, and so could not itself be tested."
        )
    if spec.not_leaked:
        listed.append("You gave your word that each prediction was made without sight of its outcome.")
    if rows.early_inputs:
        names = ", ".join(map(quote, rows.early_inputs))
        listed.append(
            f"These inputs are known {dates.span(spec.furthest)} ahead, when the prediction is made: {names}."
        )
    if subject.is_by_series:
        listed.append("You declared that the series' outcomes are independent, given what was known at the origin.")
    elif rows.layout.is_pooled:
        listed.append("A row is an origin, and every prediction that was recorded from it counts the same.")
    if metric.definition.assumption:
        listed.append(metric.definition.assumption(metric.parameters))
    if not (decision := metric.parameters.decision).is_likeliest:
        listed.append(f"The model is used with {decision.words(metric.parameters.labels[1])}.")
    if subject.group is not None and rows.groups and rows.groups.is_column:
        listed.append(f"Each row's {quote(spec.by)} is known {dates.span(spec.furthest)} before its outcome.")
    return listed


def _of_refits(subject: Subject, steps: int) -> list[str]:
    """Say how often the served model must be refitted, if the period's `steps` outlast a fold of its back-test."""
    rows = subject.rows
    if rows.layout.last_fold is None or not isinstance(rows.spec, Spec) or rows.spec.backtest is None:
        return []
    origins = subject.origins
    stop = int(origins[-1]) + rows.layout.every
    # A refit's last folds are cut short, and where the first folds could not be fitted, the span holds fewer.
    fold = max(stop - rows.layout.last_fold, -(-(stop - int(origins[0])) // rows.spec.backtest.folds))
    said = (
        f"The served model is refitted about every {rows.points.clock.dates.span(fold)}, as the back-test's were. "
        "None of those was tested for as long as the period."
    )
    return [said] if steps > fold else []


def period_assumptions(subject: Subject, metric: Metric, steps: int) -> list[str]:
    """List, as sentences, all that must be true for a promise about the next `steps` steps to hold."""
    mix = ["The period has the same series, in the same mix."] if subject.rows.points.panel else []
    return [
        *_of_predictions(subject, metric),
        *_of_refits(subject, steps),
        *mix,
        "Forecasts go on being made in the same way, and errors vary and drift no more than they have.",
        "Each promise has a δ of its own. They are not claimed to hold together.",
    ]


def assumptions(rows: TargetRows, entry: Entry, interval: TwoSidedBound) -> list[str]:
    """List, as sentences, all that must be true for an `observed` or `long_run` bound to hold."""
    metric = interval.question.metric
    listed = _of_predictions(interval.subject, metric)
    if interval.claim == "long_run" and any(one.weight for one in entry.derivations):
        listed.append("Origins hold unequal counts of predictions, and the long run is for the same mix as these rows.")
    lacking = interval.subject.measure.lacking_from(rows.training_count)
    if metric.window:
        listed.append(
            f"Each error is divided by the naive error in the {rows.points.clock.dates.span(metric.window)} before its "
            "origin. Origins with too few such errors, or only errors of 0, are left out."
        )
    elif "divisor" in metric.parameters.columns:
        if unscaled := int(np.isnan(metric.parameters.columns["divisor"][rows.held_out]).sum()):
            listed.append(
                f"It leaves out {counted(unscaled, 'prediction')} with no divisor: those in a series' first third, "
                "where that gave the divisor, and those of a series that never changed."
            )
        lacking -= unscaled
    if interval.dependence is None:
        lacking += rows.left_out
        left_out = f"It speaks of the recorded rows alone, with {lacking:,} left out for lack of a value."
        return [*listed, left_out] if lacking else listed

    listed += [*interval.dependence.report.assumptions, "Which rows are missing does not depend on their values."]
    if entry.is_of_own_model:
        listed.append("Any data that the model was fitted on are far enough from these rows to be independent of them.")
    elif entry.evidence == "holdout" and entry.rho and entry.dependence_of == "state":
        listed.append(
            f"The χ² information between states a lag apart is at most {INFORMATION_BOUND:g}², as it is for any "
            "chain of up to a million states."
        )
    return listed
