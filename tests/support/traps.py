"""Made-up back-tests on which a cap, an average or a default could hide the plain truth.

Each case takes a random generator. It gives a frame whose target is `y`, and the fields of its spec.
"""

import numpy as np
import pandas as pd

ONE_STEP = {"prediction": "p", "horizon": 1}


def days(**columns):
    return pd.DataFrame({"ds": pd.date_range("2015-01-01", periods=len(columns["y"])), **columns})


def with_errors(errors, random):
    return days(y=100 + errors, p=100 + 1e-3 * random.normal(size=len(errors)))


def panel(parts):
    return pd.concat(part.assign(unique_id=f"s{place}") for place, part in enumerate(parts))


def mae(frame, column="p"):
    return (frame["y"] - frame[column]).abs().mean()


def promotions(random):
    """The model knows of rare promotions, and the baseline, which is closer on other days, does not."""
    mean, noise = 100 + 60 * (random.random(3000) < 0.05), random.normal(size=(3, 3000))
    frame = days(y=mean + 0.1 * noise[0], p=mean + noise[1], b=100 + 0.01 * noise[2])
    return frame, ONE_STEP | {"baseline": {"column": "b"}, "requirements": [{"better_than_baseline_by": 0}]}


def rare_spikes(random):
    """The model is usually the closer of the two, and now and then far out."""
    y, noise = 100 + 5 * random.normal(size=5000), random.normal(size=(2, 5000))
    frame = days(y=y, p=y + 0.5 * noise[0] + 400 * (np.arange(5000) % 250 == 9), b=y + 2 * noise[1])
    return frame, ONE_STEP | {"baseline": {"column": "b"}}


def scaled_error(random):
    """The model is worse than the seasonal naive, whose error lies just past the middle of two powers of two."""
    parts = [days(y=100 + 2.75 * random.normal(size=2500), p=100 + 3.6 * random.normal(size=2500)) for _ in range(5)]
    return panel(parts), ONE_STEP | {"requirements": [{"metric": "mase", "at_most": 1}]}


def ragged_panel(random):
    """One series is long and easy, and the other 49 are short and hard."""
    short = [with_errors(2 * random.normal(size=1500), random)[-60:] for _ in range(49)]
    frame = panel([with_errors(random.normal(size=1500), random), *short])
    return frame, ONE_STEP | {"requirements": [{"metric": "mae", "at_most": 1.2}]}


def just_broken(random):
    """The last 30 days are three times as bad as the rest."""
    frame = with_errors(random.normal(size=1000) * np.repeat([1, 3], [970, 30]), random)
    return frame, ONE_STEP | {"requirements": [{"at_most": 1.3}]}


def easy_months(random):
    """The file holds three and a half years, with predictions for one easy summer alone."""
    deviation = 2 + 1.3 * np.cos(2 * np.pi * (np.arange(1320) - 15) / 365.25)
    frame = with_errors(deviation * random.normal(size=1320), random)
    frame.loc[:1249, "p"] = np.nan
    return frame, ONE_STEP | {"requirements": [{"at_most": 1.45}]}


def leak(random):
    """The prediction is the outcome, rounded."""
    y = 100 + np.cumsum(random.normal(size=1200))
    return days(y=y, p=y.round(2)), ONE_STEP | {"requirements": [{"at_most": 0.5}]}


def no_horizon(random):
    """The forecasts were made 14 days ahead, and the spec does not say so."""
    y = 100 + np.cumsum(random.normal(size=1214))
    return days(y=y[14:], p=y[:-14]), {"prediction": "p"}


def tied_groups(random):
    """Two rare groups miss by far more than the cap, and the second misses by most."""
    group = random.choice(["a", "b", "c"], 6000, p=[0.004, 0.004, 0.992])
    errors = np.select([group == "a", group == "b"], [3.2, 8.7], 0.1 * random.normal(size=6000))
    return with_errors(errors, random).assign(g=group), ONE_STEP | {"by": "g", "known_ahead": ["g"]}


def healthy(random):
    """The errors are independent and normal, with an MAE of 0.8."""
    return with_errors(random.normal(size=3000), random), ONE_STEP | {"requirements": [{"at_most": 1.1}]}


CASES = {
    case.__name__: case
    for case in (
        promotions,
        rare_spikes,
        scaled_error,
        ragged_panel,
        just_broken,
        easy_months,
        leak,
        no_horizon,
        tied_groups,
        healthy,
    )
}
