"""The sentences of requirements and of the verdict. `verify` writes them again from the fields."""

from collections.abc import Sequence

from ergocert.core.certificate.entry import RequirementResult, State, Status
from ergocert.core.certificate.text.statements import opening, scope
from ergocert.core.errors import quote
from ergocert.core.metrics.metric import Metric
from ergocert.core.spec import CertificateSpec
from ergocert.core.wording import about, confidence, exact, lower, percent, upper

_STATES = {"passed": "passed", "failed": "failed", "undecided": "is undecided"}
_GROUNDS = {"conditional": ", conditional on an estimate of dependence", "declared": ", on your word about dependence"}


def demand(result: RequirementResult) -> str:
    if (share := result.better_than_baseline_by) is not None:
        return f"{f'at least {percent(share)} ' if share else ''}better than {result.baseline}"
    limits = (("at least", result.at_least), ("at most", result.at_most))
    return " and ".join(f"{words} {exact(limit)}" for words, limit in limits if limit is not None)


def _extent(result: RequirementResult, least: float, most: float) -> str:
    if (share := result.better_than_baseline_by) is None:
        return f"between {lower(least)} and {upper(most)}"
    level = f"{percent(round(1 - share, 12))} of the baseline's" if share else "the baseline's"
    if most <= 0 or least > 0:
        return f"{'below' if most <= 0 else 'above'} {level} by at least {lower(max(-most, least))}"
    return f"between {upper(-least)} below and {upper(most)} above {level}"


def _measurement(metric: Metric, result: RequirementResult) -> str:
    if result.model_empirical is not None and result.baseline_empirical is not None:
        text = f"It measured {about(result.model_empirical)}, against {about(result.baseline_empirical)}."
        return text + " Without the cap, it does not meet the requirement." * _is_hidden(result, None, 0.0)
    if result.empirical is None or result.uncapped is None:
        return ""
    text = f"It measured {about(result.empirical)}."
    if _is_hidden(result, result.at_least, result.at_most):
        text += f" Without the cap it measured {about(result.uncapped)}, which is past the limit."
    elif metric.cap is not None and (result.at_most or 0) >= metric.range:
        text += f" The limit is not below the cap, so only the uncapped {about(result.uncapped)} speaks for it."
    return text


def _is_hidden(result: RequirementResult, least: float | None, most: float | None) -> bool:
    """Whether only the cap keeps the measurement within the limits."""

    def is_within(value: float | None) -> bool:
        return value is not None and (least is None or least <= value) and (most is None or value <= most)

    return is_within(result.empirical) and not is_within(result.uncapped)


def requirement_statement(
    spec: CertificateSpec, metric: Metric, result: RequirementResult, has_time_column: bool
) -> str:
    sentences = [f"{quote(result.name)} ({metric.definition.title} {demand(result)}) {_STATES[result.state]}."]
    if result.lower is None or result.upper is None or not result.derivations:
        sentences.append(f"No bound can be given. {result.reason}")
    else:
        extent = _extent(result, result.lower, result.upper)
        sentences.append(f"{opening(spec, metric, result)} {extent} {scope(spec, result, has_time_column)}.")
    sentences.append(_measurement(metric, result))
    if result.rows_needed:
        sentences.append(f"Deciding it would take about {result.rows_needed:,} such rows, in place of {result.rows:,}.")
    return " ".join(filter(None, sentences))


def verdict_statement(state: State, status: Status, results: Sequence[RequirementResult], delta: float) -> str:
    is_of_several = len({result.target for result in results}) > 1

    def named(wanted: State) -> str:
        chosen = (result for result in results if result.state == wanted)
        return ", ".join(quote(one.name) + f" for {quote(one.target)}" * is_of_several for one in chosen)

    sure = f"{confidence(delta)}{_GROUNDS.get(status, '')}"
    if state == "undecided":
        met = f" It is shown to meet {named('passed')}." if named("passed") else ""
        return f"Verdict: undecided. These rows do not show whether the model meets {named(state)}.{met}"
    deciding = [result for result in results if result.state == state]
    text = f"Verdict: {state}. {sure}, the model {'meets' if state == 'passed' else 'does not meet'} {named(state)}"
    if all(result.claim == "observed" for result in deciding):
        return f"{text} on past rows, which is no forecast."
    silent = next((result.silent_about for result in deciding if result.silent_about), None)
    return f"{text}, going by rows that are silent about the rest of the {silent}." if silent else f"{text}."
