"""Paths and intervals, beside mlforecast with LightGBM, statsforecast and MAPIE.

    python -m bench.forecast [day_ahead short intervals large]

The last fifth of each series is held out. The peers are installed on first use, in bench/results/peers.
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from bench.forecast import series
from bench.forecast.measure import fitted, peer, timed_fit
from ergocert.core.certificate.fitted_model import evidence_of, intervals_of
from ergocert.core.limits import Limits
from ergocert.core.metrics.scores import interval_scores
from ergocert.core.preparation.fit import prepare
from tests.support.samples import load

NINETY = {"interval": {"level": 0.9}}
DAY_AHEAD = {"steps": 24, "every": 24, **NINETY}


def show(*cells):
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def day_ahead():
    show(
        "MAE", "yesterday", "last week", "MSTL", "LightGBM", "seconds", "Ergocert", "seconds", "missed", "with holidays"
    )
    for name, frame in (("bike hires", series.bike()), ("traffic", series.traffic())):
        scores, rows, seconds, _ = timed_fit(frame, **DAY_AHEAD)
        theirs = peer("day_ahead", frame, 24 * rows["holdout"], 24)
        names = ("yesterday", "last week", "MSTL", "LightGBM", "LightGBM, seconds")
        ours = scores["mean"]["mae"], seconds, f"{scores['interval']['miss_rate']:.1%}"
        show(name, *map(theirs.get, names), *ours, timed_fit(frame, holidays="US", **DAY_AHEAD)[0]["mean"]["mae"])


def _beside_naive(task):
    """Its error over that of the better of the naive and the seasonal naive forecast, picked with hindsight."""
    frame, steps = task
    result, table = fitted(frame, 1, steps=steps)
    rows = prepare(table, result.findings.resolved_spec, Limits())
    later = rows.points.take(rows.held_out)
    naive = np.nanmean(np.abs(later.lagged(table, "y", 1) - later.values["y"][0]))
    scores = result.findings.scores["holdout"]
    return float(scores["mean"]["mae"] / min(naive, scores["seasonal_naive"]["mae"]))


def short():
    named = [*series.short_series().items(), *(pair for seed in range(5) for pair in series.simulated(seed).items())]
    with ProcessPoolExecutor(2) as pool:
        ratios = np.reshape(
            list(pool.map(_beside_naive, [(frame, one) for _, (frame, steps) in named for one in (1, steps)])), (-1, 2)
        )
    show("MAE ÷ the better naive's", "one step", "a path")
    for name in dict(named):
        ours = ratios[[name == other for other, _ in named]]
        show(name, *(f"{part.mean():.2f}" + f" (worst {part.max():.2f})" * (len(part) > 1) for part in ours.T))
    over, typical = (ratios > 1.02).sum(), np.exp(np.log(ratios).mean())
    print(f"{over} of {ratios.size} are over 1.02. Their geometric mean is {typical:.2f}.")


def _one_step(frame):
    result, table = fitted(frame, 1, **NINETY)
    rows = prepare(table, result.findings.resolved_spec, Limits())
    evidence, outcomes, later = evidence_of(rows, result.model)[0], rows.targets[0].outcomes, rows.held_out
    issued, centres = intervals_of(rows, result.model, evidence), evidence.predictions["mean"]
    missed = ((outcomes < issued.lower) | (outcomes > issued.upper))[later]
    width = np.quantile(np.abs(outcomes - centres)[rows.training], 0.9)
    fixed = interval_scores(0.9, centres[later] - width, centres[later] + width, outcomes[later])
    scores, theirs = result.findings.scores["holdout"], peer("one_step", frame, len(missed), table.clock.season())
    shares = (
        missed.mean(),
        np.convolve(missed, np.ones(500) / 500, "valid").max(),
        fixed["miss_rate"],
        theirs["miss_rate"],
    )
    ratios = (scores["interval"]["score"] / other["score"] for other in (fixed, theirs))
    return len(missed), scores["mean"]["mae"] / scores["naive"]["mae"], *(f"{share:.1%}" for share in shares), *ratios


def intervals():
    show(
        "90%, one step",
        "rows",
        "MAE ÷ naive",
        "missed",
        "worst 500",
        "fixed quantile: missed",
        "MAPIE",
        "score ÷ fixed",
        "÷ MAPIE",
    )
    frames = series.long_series()
    with ProcessPoolExecutor(2) as pool:
        for name, figures in zip(frames, pool.map(_one_step, frames.values()), strict=True):
            show(name, *figures)


def large():
    frame = load(50_000).rename(columns={"time": "ds", "load": "y"})
    for every in (24, 1):
        _, _, seconds, megabytes = timed_fit(frame, known_ahead=["promo"], **DAY_AHEAD | {"every": every})
        print(f"A day-ahead fit on 50,000 rows, with an origin every {every}: {seconds:.0f} s and {megabytes:,.0f} MB.")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("day_ahead", "short", "intervals", "large"):
        {"day_ahead": day_ahead, "short": short, "intervals": intervals, "large": large}[part]()
        print()
