"""Random back-tests with heavy tails, rare events, ragged panels and groups, under every metric.

Each limit is put near the plain measurement, on either side, which is where a cap or a weight can turn a conclusion.
"""

import numpy as np
import pandas as pd
import pytest

from ergocert.core.certificate.conclusions.headline import worst_first
from ergocert.core.fitting.switch import decide
from ergocert.core.metrics.catalogue import DEFINITIONS
from tests.support import traps
from tests.support.samples import certify, read

ENDS = {"lower": "lo", "upper": "hi"}
COSTS = np.array([[0, 1], [6, 0]])


def outside(frame):
    return (frame.lo - frame.y).clip(lower=0) + (frame.y - frame.hi).clip(lower=0)


def chance_of_outcome(frame, p):
    return np.where(frame.y == 1, p, 1 - p)


# Each metric's options, and its plain value from a frame and a column of predictions.
OF_NUMBERS = [
    ({"name": "absolute_error"}, lambda f, p: (f.y - p).abs().mean()),
    ({"name": "squared_error"}, lambda f, p: ((f.y - p) ** 2).mean()),
    ({"name": "miss_rate", "tolerance": 1.5}, lambda f, p: ((f.y - p).abs() > 1.5).mean()),
    ({"name": "exceedance_rate", "quantile": 0.8}, lambda f, p: (f.y > p).mean()),
    ({"name": "bias"}, lambda f, p: (p - f.y).mean()),
    ({"name": "pinball", "quantile": 0.8}, lambda f, p: np.maximum(0.8 * (f.y - p), 0.2 * (p - f.y)).mean()),
    ({"name": "cost", "over": 1, "under": 4}, lambda f, p: np.maximum(p - f.y, 4 * (f.y - p)).mean()),
    ({"name": "percentage_error"}, lambda f, p: 100 * ((f.y - p) / f.y).abs().mean()),
    ({"name": "symmetric_percentage_error"}, lambda f, p: 200 * ((f.y - p).abs() / (f.y.abs() + p.abs())).mean()),
    ({"name": "weighted_percentage_error"}, lambda f, p: 100 * (f.y - p).abs().sum() / f.y.abs().sum()),
    ({"name": "scaled_error"}, lambda f, p: ((f.y - p).abs() / f.divisor).mean()),
    ({"name": "interval_miss_rate", **ENDS}, lambda f, p: (outside(f) > 0).mean()),
    ({"name": "interval_score", "level": 0.8, **ENDS}, lambda f, p: (f.hi - f.lo + 10 * outside(f)).mean()),
    ({"name": "value", "column": "worth", "ends": [-5, 9]}, lambda f, p: f.worth.mean()),
]
OF_CLASSES = [
    ({"name": "error_rate"}, lambda f, p: ((p > 0.5) != f.y).mean()),
    ({"name": "brier"}, lambda f, p: ((p - f.y) ** 2).mean()),
    ({"name": "log_loss"}, lambda f, p: -np.log(chance_of_outcome(f, p)).mean()),
    ({"name": "auc"}, lambda f, p: (p.rank()[f.y == 1].mean() - (f.y.sum() + 1) / 2) / max(1, (f.y == 0).sum())),
    ({"name": "calibration_error"}, lambda f, p: (p - f.y).groupby(np.ceil(10 * p)).sum().abs().sum() / len(f)),
    ({"name": "precision"}, lambda f, p: f.y[p > 0.5].mean()),
    ({"name": "recall"}, lambda f, p: (p[f.y == 1] > 0.5).mean()),
    ({"name": "cost", "table": COSTS.tolist()}, lambda f, p: COSTS[f.y, (p > 1 / 7).astype(int)].mean()),
]
METRICS = OF_NUMBERS + OF_CLASSES


def errors(random, size):
    scale, kind = np.exp(random.normal(0, 0.5)), random.integers(3)
    if kind == 0:
        return scale * random.standard_t(1.5, size).clip(-400, 400)
    spikes = random.choice([-1, 1]) * random.uniform(30, 400) * (random.random(size) < 0.004)
    return scale * random.normal(size=size) + spikes * (kind == 1)


def one_series(random, size, is_of_classes):
    if is_of_classes:
        chance = random.beta(0.5, random.uniform(0.5, 4), size)
        p, b = ((chance + random.normal(0, random.uniform(0, 0.4), size)).clip(0.001, 0.999) for _ in range(2))
        return traps.days(y=(random.random(size) < chance).astype(int), p=p, b=b)
    centre = 1000 + random.uniform(2, 5) * random.normal(size=size)
    y = centre + 0.3 * random.normal(size=size)
    p, b = centre + errors(random, size), centre + errors(random, size)
    return traps.days(y=y, p=p, b=b, lo=p - 2, hi=p + 2, worth=(y - p).clip(-5, 9))


def back_test(random, is_of_classes, horizon):
    """The first 40 rows of each series have no prediction, and give a scaled error its divisor."""
    starts, parts = [0, *random.choice([0, 700, 1050], random.choice([0, 2, 6]))], []
    for start in starts:
        part = one_series(random, 1200, is_of_classes)[start:]
        part = part.assign(g=random.choice(["a", "b", "c"], len(part), p=[0.02, 0.08, 0.9]))
        divisor = part.y[: 41 - horizon].diff(7).abs().mean()
        parts.append(part.assign(p=part.p.where(part.index >= start + 40), divisor=divisor))
    return traps.panel(parts) if len(parts) > 1 else parts[0]


def requirements_near(value, size, random):
    limits = value + size * np.array([-0.5, -0.2, 0.2, 0.5]) * random.uniform(0.5, 1.5, 4)
    claims = random.choice(["observed", "long_run", "next_period"], 4).tolist()
    sides = random.choice(["at_most", "at_least"], 4, p=[0.7, 0.3]).tolist()
    return [{side: limit, "claim": claim} for side, limit, claim in zip(sides, limits.tolist(), claims, strict=True)]


def test_every_metric_is_covered():
    assert sorted(options["name"] for options, _ in METRICS) == sorted(one.name for one in DEFINITIONS)


@pytest.mark.parametrize("place", range(len(METRICS)), ids=[options["name"] for options, _ in METRICS])
def test_no_conclusion_contradicts_the_plain_measurement(place):
    (metric, plain), is_of_classes, decided = METRICS[place], place >= len(OF_NUMBERS), 0
    for seed in range(12):
        if seed >= 4 and decided:
            break
        random = np.random.default_rng([place, seed])
        horizon = random.choice([1, 1, 7]).item()
        table = read(frame := back_test(random, is_of_classes, horizon), numbers=["divisor"])
        frame = frame.dropna(subset="p")
        ours, theirs = plain(frame, frame.p), plain(frame, frame.b)
        is_loss = any(one.name == metric["name"] and one.is_loss for one in DEFINITIONS)
        share = random.choice([0, 0.2]).item()
        asked = requirements_near(
            ours, {"bias": 3, "value": 3, "calibration_error": 0.5}.get(metric["name"], ours), random
        )
        asked += [{"better_than_baseline_by": share, "claim": claim} for claim in ("observed", "next_period")] * is_loss
        fields = {"metric": metric, "requirements": asked, "by": "g", "known_ahead": ["g"]}
        fields |= {"horizon": horizon, "baseline": {"column": "b"} if is_loss else None}
        findings = certify(table, target="y", prediction="p", **fields)

        for one, result in zip(asked, findings.requirements, strict=True):
            is_met = one.get("at_least", -np.inf) <= ours <= one.get("at_most", np.inf)
            if "better_than_baseline_by" in one:
                is_met = ours <= (1 - share) * theirs
            assert result.state != ("failed" if is_met else "passed"), result.statement
            decided += result.state != "undecided"
        for one in findings.comparisons:
            assert not (one.better and ours >= theirs), one.statement
            assert not (one.worse and ours <= theirs), one.statement
            assert one.skill is None or one.skill <= 1 - ours / theirs, one.statement
        assert not is_loss or decide(findings).decision != ("keep" if ours < theirs else "switch")

        by_group = pd.Series({label: plain(rows, rows.p) for label, rows in frame.groupby("g")})
        badness = {"lower": by_group, "higher": -by_group, "zero": by_group.abs()}[findings.metric.definition.better]
        if not badness.isna().any():
            worst = badness.index[np.isclose(badness, badness.max())]
            assert worst_first(findings.groups, findings.metric.definition.better)[0].group in worst
            named = [label for label in by_group.index if f"By 'g', '{label}' measured worst" in findings.summary]
            assert set(named) <= set(worst)
        assert len(findings.summary.split()) <= 90
    assert decided
