"""What each bound says, and what it assumes, in plain words."""

from ergocert.core.certificate.claims import INFORMATION_BOUND
from ergocert.core.certificate.entry import Entry
from ergocert.core.dependence.result import Dependence
from ergocert.core.errors import quote, steps
from ergocert.core.metrics.metric import Metric
from ergocert.core.rows.target import TargetRows
from ergocert.core.spec import CertificateSpec
from ergocert.core.wording import confidence, day, lower, upper

PREDICTORS = {"mean": "the averaged model", "network": "the single network", "external": "your model"}


def _scope(spec: CertificateSpec, entry: Entry, has_time_column: bool) -> str:
    if entry.claim == "long_run":
        return "in the long run"
    kind = "" if entry.predictor == "external" else "held-out " if entry.evidence == "holdout" else "training "
    unit = "" if has_time_column else "row "
    group = "" if entry.group is None else f" where {quote(spec.by)} is {quote(entry.group)}"
    return f"on the {entry.rows:,} past {kind}rows from {unit}{day(entry.start)} to {day(entry.end)}{group}"


def statement(spec: CertificateSpec, metric: Metric, entry: Entry, has_time_column: bool) -> str:
    """`verify` writes it again from the fields, so this wording is part of the certificate's format."""
    model = PREDICTORS[entry.predictor]
    if entry.bound is None:
        return f"No {'long-run' if entry.claim == 'long_run' else 'observed'} bound is given for {model}."
    if entry.status == "vacuous":
        return f"These rows give no useful bound for {model}: {upper(entry.bound)} is the worst that any model can do."
    subject = (
        f"{confidence(spec.delta)}, the expected {metric.words} of {model}, predicting "
        f"{quote(entry.target)} {steps(spec.horizon)} ahead,"
    )
    verb, scope = "is" if entry.claim == "long_run" else "was", _scope(spec, entry, has_time_column)
    if entry.baseline is None:
        return f"{subject} {verb} at most {upper(entry.bound)} {scope}."
    if entry.better:
        return f"{subject} {verb} lower than that of {entry.baseline} by at least {lower(-entry.bound)} {scope}."
    return (
        f"{subject} {verb} at most {upper(entry.bound)} above that of {entry.baseline} {scope}. "
        "That does not show either to be better."
    )


def assumptions(rows: TargetRows, entry: Entry, dependence: Dependence) -> list[str]:
    spec, listed = rows.spec, ["The spec, and where the data end, were not chosen by looking at these outcomes."]
    if entry.predictor == "external":
        listed.append(
            f"Each prediction was made {steps(spec.horizon)} ahead, by a model that was not fitted or picked on "
            "these outcomes."
        )
    if rows.early_inputs:
        names = ", ".join(map(quote, rows.early_inputs))
        listed.append(f"These inputs are known {steps(spec.horizon)} ahead, when the prediction is made: {names}.")
    if rows.metric.definition.assumption:
        listed.append(rows.metric.definition.assumption(rows.metric.parameters))
    if entry.group is not None and rows.groups and rows.groups.is_column:
        listed.append(f"Each row's {quote(spec.by)} is known {steps(spec.horizon)} before its outcome.")
    if entry.claim == "observed":
        left_out = f"It speaks of the recorded rows alone, with {rows.left_out:,} left out for lack of a value."
        return [*listed, left_out] if rows.left_out else listed

    listed += [*dependence.report.assumptions, "Which rows are missing does not depend on their values."]
    if entry.predictor == "external":
        listed.append("Any data that the model was fitted on are far enough from these rows to be independent of them.")
    elif entry.evidence == "holdout" and entry.rho:
        listed.append(
            f"The χ² information between states a lag apart is at most {INFORMATION_BOUND:g}², as it is for any "
            "chain of up to a million states."
        )
    return listed
