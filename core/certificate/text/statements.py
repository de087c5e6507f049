"""What each bound says, and what it assumes, in plain words."""

from ergocert.core.certificate.claims import INFORMATION_BOUND
from ergocert.core.certificate.document import Entry
from ergocert.core.certificate.text.phrases import PREDICTORS, confidence, day, lower, measure, upper
from ergocert.core.dependence.result import Dependence
from ergocert.core.errors import quote, steps
from ergocert.core.rows.target import Case


def _scope(case: Case, entry: Entry) -> str:
    if entry.claim == "long_run":
        return "in the long run"
    kind = "" if entry.predictor == "external" else "held-out " if entry.evidence == "holdout" else "training "
    unit = "" if case.table.clock.columns else "row "
    group = "" if entry.group is None else f" where {quote(case.question.by)} is {quote(entry.group)}"
    return f"on the {entry.rows:,} past {kind}rows from {unit}{day(entry.start)} to {day(entry.end)}{group}"


def statement(case: Case, entry: Entry) -> str:
    question, model = case.question, PREDICTORS[entry.predictor]
    if entry.bound is None:
        return f"No {'long-run' if entry.claim == 'long_run' else 'observed'} bound is given for {model}."
    if entry.status == "vacuous":
        return f"These rows give no useful bound for {model}: {upper(entry.bound)} is the worst that any model can do."
    subject = (
        f"{confidence(question.delta)}, the expected {measure(case.metric)} of {model}, predicting "
        f"{quote(question.target)} {steps(question.horizon)} ahead,"
    )
    verb, scope = "is" if entry.claim == "long_run" else "was", _scope(case, entry)
    if entry.baseline is None:
        return f"{subject} {verb} at most {upper(entry.bound)} {scope}."
    if entry.better:
        return f"{subject} {verb} lower than that of {entry.baseline} by at least {lower(-entry.bound)} {scope}."
    return (
        f"{subject} {verb} at most {upper(entry.bound)} above that of {entry.baseline} {scope}. "
        "That does not show either to be better."
    )


def assumptions(case: Case, entry: Entry, dependence: Dependence) -> list[str]:
    question, listed = (
        case.question,
        ["The spec, and where the data end, were not chosen by looking at these outcomes."],
    )
    if entry.predictor == "external":
        listed.append(
            f"Each prediction was made {steps(question.horizon)} ahead, by a model that was not fitted or picked on "
            "these outcomes."
        )
    if case.early_inputs:
        names = ", ".join(map(quote, case.early_inputs))
        listed.append(f"These inputs are known {steps(question.horizon)} ahead, when the prediction is made: {names}.")
    if case.metric.name == "log_loss":
        listed.append(
            f"Logits are clipped to ±{case.metric.output_bound:g}."
            if case.metric.classes == 2
            else f"No row's log loss counts for more than {upper(case.metric.range)}."
        )
    if entry.group is not None and question.by in case.table.columns:
        listed.append(f"Each row's {quote(question.by)} is known {steps(question.horizon)} before its outcome.")
    if entry.claim == "observed":
        left_out = f"It speaks of the recorded rows alone, with {case.rows.left_out:,} left out for lack of a value."
        return [*listed, left_out] if case.rows.left_out else listed

    listed += [*dependence.report.assumptions, "Which rows are missing does not depend on their values."]
    if entry.predictor == "external":
        listed.append("Any data that the model was fitted on are far enough from these rows to be independent of them.")
    elif entry.evidence == "holdout" and entry.rho:
        listed.append(
            f"The χ² information between states a lag apart is at most {INFORMATION_BOUND:g}², as it is for any "
            "chain of up to a million states."
        )
    return listed
