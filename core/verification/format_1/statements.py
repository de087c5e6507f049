"""The wording of each bound."""

from ergocert.core.certificate.entry import PREDICTORS, Entry
from ergocert.core.errors import quote, steps
from ergocert.core.metrics.metric import Metric
from ergocert.core.spec import CertificateSpec
from ergocert.core.wording import confidence, day, lower, upper


def _scope(spec: CertificateSpec, entry: Entry, has_time_column: bool) -> str:
    if entry.claim == "long_run":
        return "in the long run"
    kind = "" if entry.predictor == "external" else "held-out " if entry.evidence == "holdout" else "training "
    unit = "" if has_time_column else "row "
    group = "" if entry.group is None else f" where {quote(spec.by)} is {quote(entry.group)}"
    return f"on the {entry.rows:,} past {kind}rows from {unit}{day(entry.start)} to {day(entry.end)}{group}"


def statement(spec: CertificateSpec, metric: Metric, entry: Entry, has_time_column: bool) -> str:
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
