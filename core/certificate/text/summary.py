"""The headline, the warnings, and the paragraph for someone who will read nothing else."""

from collections.abc import Iterator, Sequence

from ergocert.core.certificate.entry import Entry
from ergocert.core.certificate.headline import measured_entry, pick_headline, tightest
from ergocert.core.certificate.text.statements import PREDICTORS
from ergocert.core.errors import quote
from ergocert.core.metrics.metric import Metric
from ergocert.core.rows.target import TargetRows
from ergocert.core.wording import about, upper

_OFTEN_AT_CAP = 0.05

_GROUNDS = {
    "certified": "It rests on the series being a Markov chain of the order that you gave.",
    "declared": "It rests on your word about how strongly rows depend on each other.",
    "conditional": "It is conditional on an estimate of how strongly rows depend on each other.",
}


def cautions(metric: Metric, bounds: Sequence[Entry]) -> Iterator[str]:
    """What a reader of the headline must also know."""
    measured = measured_entry(bounds, pick_headline(bounds).predictor)
    if measured.at_cap and measured.at_cap > _OFTEN_AT_CAP:
        yield (
            f"{measured.at_cap:.0%} of the errors reached the cap of "
            f"{metric.cap:g}, so the bound says little about "
            "the size of large errors. Set a higher `cap`."
        )
    trained = [entry for entry in bounds if entry.evidence == "pac_bayes" and entry.stands]
    if trained and (later := measured_entry(bounds, "network")).evidence == "holdout":
        bound, loss = tightest(trained).bound, later.empirical
        if bound is not None and loss is not None and loss > bound:
            yield (
                f"The single network lost {about(loss)} on the held-out rows, more "
                f"than the {upper(bound)} certified on "
                "its training rows. The series may be changing."
            )


def _meaning(headline: Entry, bounds: Sequence[Entry]) -> str:
    if headline.claim == "long_run" and headline.stands:
        return (
            "That is the average to expect on a fresh stretch of the same process, over the same seasons. It is no "
            "promise about any one prediction, season or bad spell, and it ends if the process changes. "
            + _GROUNDS[headline.status]
        )
    forward = [entry for entry in bounds if entry.claim == "long_run"]
    why = next((entry.reason for entry in forward if entry.reason), "There are too few rows for one.")
    past = "That rules out luck on those rows, but it is not a forecast. " if headline.stands else ""
    return f"{past}No bound on future errors can be given. {why}"


def _beside_naive(measured: Entry, naive_name: str, naive_loss: float) -> str:
    assert measured.empirical is not None
    rows = "these rows" if measured.predictor == "external" else "rows that it never saw"
    rows = rows if measured.evidence == "holdout" else "its own training rows"
    verdict = "." if measured.empirical < naive_loss else ", so the model did no better."
    return (
        f"On {rows}, {PREDICTORS[measured.predictor]} measured {about(measured.empirical)}; "
        f"a naive forecast ({naive_name}) measured {about(naive_loss)}{verdict}"
    )


def _comparison(comparisons: Sequence[Entry], predictor: str) -> str:
    entries = [entry for entry in comparisons if entry.predictor == predictor]
    better = [entry for entry in entries if entry.better]
    entry = max(better, key=lambda entry: entry.claim == "long_run") if better else entries[0]
    if entry.better:
        return f"{entry.statement} {_GROUNDS[entry.status]}" if entry.claim == "long_run" else entry.statement
    return f"It is not certified better than {entry.baseline}, which does not mean that it is worse."


def _worst_group(rows: TargetRows, groups: Sequence[Entry], predictor: str) -> Iterator[str]:
    if given := [(entry.bound, entry.group) for entry in groups if entry.predictor == predictor and entry.bound]:
        bound, group = max(given)
        yield f"By {quote(rows.spec.by)}, the highest bound on past rows is {upper(bound)}, for {quote(group)}."


def summarise(
    rows: TargetRows,
    bounds: Sequence[Entry],
    comparisons: Sequence[Entry],
    groups: Sequence[Entry],
    naive_loss: float,
    uncapped: float,
) -> str:
    headline = pick_headline(bounds)
    measured = measured_entry(bounds, headline.predictor)
    sentences = [
        headline.statement,
        *cautions(rows.metric, bounds),
        _meaning(headline, bounds),
        _beside_naive(measured, rows.naive.name, naive_loss),
    ]
    if measured.at_cap is not None:
        sentences.append(
            f"Both figures are capped: {about(100 * measured.at_cap, 2)}% of the model's errors reached the cap, and "
            f"without it the model measured {about(uncapped)}."
        )
    if comparisons:
        sentences.append(_comparison(comparisons, headline.predictor))
    sentences += _worst_group(rows, groups, headline.predictor)
    if rows.left_out:
        sentences.append(
            f"{rows.left_out:,} of the {len(rows) + rows.left_out:,} rows had to be left out, "
            "for lack of a value or a lag."
        )
    return " ".join(sentences)
