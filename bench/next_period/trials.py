"""Certify the first four fifths of a window, and measure the promised period in the rest with plain pandas."""

import numpy as np
import pandas as pd

from bench.next_period.cases import real_cases, simulated_case
from ergocert.core.certificate.bounds.losses import Losses, Subject
from ergocert.core.certificate.bounds.needed_sides import Question
from ergocert.core.certificate.next_period.entries import Outlook
from tests.support.samples import own_model, read

MAIN = "absolute error"
_MEASURES = {
    "absolute_error": lambda rows, _: (rows.p - rows.y).abs().mean(),
    "squared_error": lambda rows, _: ((rows.p - rows.y) ** 2).mean(),
    "bias": lambda rows, _: (rows.p - rows.y).mean(),
    "weighted_percentage_error": lambda rows, _: 100 * (rows.p - rows.y).abs().sum() / max(rows.y.abs().sum(), 1e-9),
    "miss_rate": lambda rows, options: ((rows.p - rows.y).abs() > options["tolerance"]).mean(),
}


def _promises(past, spec):
    """The entries that a certificate would hold for these requirements, without its proved bounds, which are slow."""
    upload = {"time": "ds", "numbers": ["y", "p"]} | ({"series_by": "unique_id"} if "unique_id" in past else {})
    fields = {"target": "y", "prediction": "p", "not_leaked": True, "metric": "mae"} | spec
    evidence = own_model(read(past, **upload), **fields).evidence
    rows = evidence.rows
    for measure in filter(None, [*rows.measures, rows.comparison]):
        scored = Losses.of(measure, evidence.predictions["external"], rows.outcomes)
        question = Question.of(measure.metric, is_comparison=measure.baseline is not None)
        yield measure.metric, Outlook(Subject.held_out(rows, measure, scored, "external"), question).entry()


def _in_period(frame, entry):
    start, end = (
        pd.Timestamp(one).tz_localize(None) if isinstance(one, str) else one for one in (entry.start, entry.end)
    )
    return frame[frame.ds.between(start, end)]


def trial(case, others=False):
    """A record for each metric: its ends, what was measured before, and what the period then measured."""
    frame, spec, times = case.frame, case.spec, np.unique(case.frame.ds)
    # The period starts once the forecasts that are still open have their outcomes.
    past = frame[frame.ds <= times[int(0.8 * (len(times) - spec["horizon"] + 1)) - 1]]
    if others:
        misses = {"name": "miss_rate", "tolerance": float((past.p - past.y).abs().quantile(0.9))}
        asked = [{"metric": metric, "at_most": 1} for metric in ("mse", "bias", "wape", misses)]
        spec = spec | {"requirements": asked, "baseline": {"column": "b"}}
    for metric, entry in _promises(past, spec):
        name = "ratio to the seasonal naive" if entry.baseline else metric.definition.title
        record = {"metric": name, "kinds": case.kinds, "given": entry.stands}
        if entry.stands:
            if not len(rows := _in_period(frame, entry)):
                continue
            came, shift = _MEASURES[metric.name](rows, metric.parameters.options), float(bool(entry.baseline))
            came = came / max((rows.b - rows.y).abs().mean(), 1e-12) if entry.baseline else came
            ends = {"lower": entry.lower + shift, "upper": entry.bound + shift, "measured": entry.empirical + shift}
            record |= ends | {"came": float(came)}
        yield record


def run_piece(part, name, runs):
    if part == "real":
        return [record for place, case in enumerate(real_cases(name)) for record in trial(case, others=place % 5 == 0)]
    return [record for seed in range(runs) for record in trial(simulated_case(name, seed))]
