"""This module prepares what a validator looks for beside the bounds: exceptions, calibration and classical tests."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ergocert.app.report.chart import Axis, Chart, Trace
from ergocert.app.report.figures import about
from ergocert.app.report.sentences import Sentences
from ergocert.core.certificate.assembly.plot_data import HeldOutRows
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.certificate.records.validation import Significance
from ergocert.core.wording import fields_named

_LEAST_P = 0.001
_MOST_MARKS = 100
_QUESTIONS = {
    "diebold_mariano": ("Diebold-Mariano", "Are the two equally accurate?"),
    "kupiec": ("Kupiec", "Are there as many exceptions as there should be?"),
    "christoffersen": ("Christoffersen", "Do exceptions come independently of each other?"),
}


class ClassicalLine(NamedTuple):
    """Holds one classical test as the text of a table's row."""

    name: str
    question: str
    statistic: str
    p_value: str


def _line(name: str, question: str, result: Significance) -> ClassicalLine:
    """Write a test's result, with no digits for a p-value that is too small for its approximation to give them."""
    p_value = f"under {_LEAST_P}" if result.p_value < _LEAST_P else about(result.p_value, 2)
    return ClassicalLine(name, question, about(result.statistic), p_value)


def classical_lines(view: Certificate) -> Iterator[ClassicalLine]:
    """Yield a row for each classical test, and one more where Christoffersen's also tests the rate."""
    for test in view.tests:
        name, question = _QUESTIONS[test.name]
        whose = f", of {test.candidate}" if test.candidate else ""
        whose += f", against {fields_named(test.against)}" if test.against else ""
        yield _line(name + whose, question, test)
        if test.conditional_coverage:
            yield _line(f"Conditional coverage{whose}", "Are both of those so?", test.conditional_coverage)


def assumed(view: Certificate) -> list[tuple[str, str]]:
    """List each kind of classical test by name, with what it assumes."""
    return list(dict.fromkeys((_QUESTIONS[test.name][0], fields_named(test.assumes)) for test in view.tests))


def exceptions(says: Sentences, held_out: HeldOutRows) -> Chart | None:
    """Plot the predicted quantile over time, and mark each outcome that went past its own."""
    if (found := held_out.get("exceptions")) is None or not held_out["time"]:
        return None
    top, places = says.view.headline, says.dates.places
    every = [*held_out["time"], *found["time"]]
    first, last = (pick(every, key=lambda time: places([time])[0]) for pick in (min, max))
    traces = [Trace.along("predicted quantile", "main", places(held_out["time"]), held_out[top.predictor])]
    if found["time"]:
        shape: Literal["dots", "marks"] = "dots" if len(found["time"]) > _MOST_MARKS else "marks"
        traces.append(Trace("exception", shape, "warm", places(found["time"]), found["outcome"]))
    return Chart.of(Axis.of_span(first, last, says.dates), top.target, traces)


def calibration(view: Certificate) -> Chart | None:
    """Plot how often the second class came true against its predicted probability, in percent."""
    if not view.reliability:
        return None
    predicted, observed = zip(*((100 * one.predicted, 100 * one.observed) for one in view.reliability), strict=True)
    traces = [
        Trace("perfect", "dashes", "plain", [0, 100], [0, 100]),
        Trace("a tenth of the range", "marks", "main", predicted, observed),
    ]
    return Chart.of(Axis.linear("predicted probability, in percent", [0, 100]), "percent that came true", traces)
