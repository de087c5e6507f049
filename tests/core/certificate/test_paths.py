"""Certificates whose row is an origin: of whole paths, and of many series."""

import math

import numpy as np
import pandas as pd
import pytest

from bench.panels import shocked_trial
from ergocert.core.bound.two_state import bound
from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.verification.verify import verify
from tests.support.samples import certified, certify, csv, demand, entry, issued, proved, read, shops

PATHS = {"target": "demand", "prediction": "forecast", "metric": {"name": "absolute_error", "cap": 2}}
SHOPS = {"target": "sales", "prediction": "guess"}


def verified(frame, upload=None, **fields):
    found = certify(read(data := csv(frame), **upload or {}), **fields)
    assert verify(issued(found, data, **upload or {}), data, None, Limits()).mismatches == []
    return found


def test_a_row_is_a_whole_path_and_its_metric_the_mean_of_the_capped_errors():
    frame = demand(24 * 50 + 7)
    found = verified(frame, **PATHS, steps=24, every=24, by="step", interval={"level": 0.8}, baseline={"lag": 24})
    errors = (frame.demand - frame.forecast).abs().to_numpy()[: 24 * 50].reshape(50, 24)
    past = entry(found, "observed")
    assert (past.rows, past.predictions, past.lag, found.rows["left_out"]) == (50, 1200, 1, 7)
    assert past.empirical == pytest.approx(errors.clip(max=2).mean())
    assert past.bound == pytest.approx(
        2 * bound(errors.clip(max=2).mean(axis=1) / 2, past.complexity.total, 50).value, rel=0.02
    )
    assert "1 to 24 steps ahead" in past.statement
    assert [step["mae"] for step in found.scores["by_step"]] == pytest.approx(errors.mean(axis=0))
    assert [group.empirical for group in proved(found.groups)] == pytest.approx(errors.clip(max=2).mean(axis=0))
    assert found.interval.entry.rows == 40
    assert (
        "Its 80% intervals missed" in certify(read(frame), **PATHS, steps=24, every=24, interval={"level": 0.8}).summary
    )
    assert found.interval.miss_rate < found.interval.bound


@pytest.mark.parametrize(("horizon", "steps", "every"), [(1, 24, 1), (1, 24, 24), (2, 24, 24), (3, 10, 4), (1, 1, 5)])
def test_the_horizon_in_rows(horizon, steps, every):
    fields = PATHS | {"prediction": {"lag": 24}, "horizon": horizon, "steps": steps, "every": every, "by": "step"}
    found = verified(demand(1500), **fields)
    assert entry(found, "observed").lag == math.ceil((horizon + steps - 1) / every)
    assert [group.lag for group in proved(found.groups)] == [
        math.ceil((horizon + step) / every) for step in range(steps)
    ]


def test_a_declared_lag_counts_origins():
    declared = {"basis": "declared", "lag": 30, "rho": 0.1}
    found = verified(demand(24 * 200).round({"forecast": 3}), **PATHS, steps=24, every=24, dependence=declared)
    # The path itself spans one row, and 30 steps are two more.
    assert (entry(found, "long_run").lag, entry(found, "long_run").rho) == (3, 0.1)


def test_one_column_cannot_hold_overlapping_paths():
    with pytest.raises(InputError, match="Set `every` to 24"):
        certify(read(demand(500)), **PATHS, steps=24)


def test_a_panels_row_is_a_time_and_each_series_has_its_own_divisor():
    frame = shops()
    frame.loc[frame.day < "2024-02-01", "guess"] = np.nan
    frame.loc[frame.shop == "S3", "guess"] *= 1.1
    found = verified(frame, {"series_by": "shop"}, **SHOPS, by="region")
    sales, guess = (frame.pivot(index="day", columns="shop", values=name) for name in ("sales", "guess"))
    scaled = ((sales - guess).abs() / sales[:"2024-01-31"].diff(7).abs().mean()).dropna()
    past = entry(found, "observed")
    assert (found.metric.name, past.rows, past.series) == ("scaled_error", 109, 12)
    assert past.empirical == pytest.approx(scaled.mean(axis=1).clip(upper=found.metric.cap).mean())
    assert found.scores["holdout"]["external"]["mase"] == pytest.approx(scaled.mean().mean())
    assert (found.series[0].series, found.series[0].mase) == ({"shop": "S3"}, pytest.approx(scaled.S3.mean()))
    assert [(group.group, group.series, group.status) for group in proved(found.groups)] == [
        ("north", 6, "certified"),
        ("south", 6, "certified"),
    ]
    by_series = verified(frame, {"series_by": "shop"}, **SHOPS, by="series").groups
    assert {one.group: one.empirical for one in proved(by_series)} == pytest.approx(
        scaled.clip(upper=found.metric.cap).mean().to_dict()
    )


def test_independent_series_count_every_row_unless_the_data_contradict_it():
    fields = SHOPS | {"metric": {"name": "percentage_error", "cap": 20}}
    pooled, apart = (
        entry(verified(shops(30), {"series_by": "shop"}, **fields, independent_series=flag), "observed")
        for flag in (False, True)
    )
    assert (pooled.rows, apart.rows, apart.status) == (140, 30 * 140, "declared")
    assert apart.bound - apart.empirical < (pooled.bound - pooled.empirical) / 3
    shocked = verified(shops(30, shock=0.5), {"series_by": "shop"}, **fields, independent_series=True)
    assert (entry(shocked, "observed").status, entry(shocked, "long_run").status) == ("withheld", "conditional")
    assert "contradict `independent_series`" in shocked.summary


def cross_validation(step_size):
    frame = shops(3, 100).rename(columns={"shop": "unique_id", "day": "ds", "sales": "y"})
    windows = [
        frame[(frame.ds > cutoff) & (frame.ds <= cutoff + pd.Timedelta(days=7))].assign(cutoff=cutoff)
        for cutoff in pd.date_range("2024-01-10", periods=10, freq=f"{step_size}D")
    ]
    frame = pd.concat(windows)
    return frame.assign(model=frame.y + (frame.ds - frame.cutoff).dt.days)[["unique_id", "ds", "cutoff", "y", "model"]]


@pytest.mark.parametrize("step_size", [7, 2])
def test_a_cross_validation_is_certified_as_it_comes(step_size):
    found = verified(
        cross_validation(step_size), target="y", prediction="model", metric={"name": "absolute_error", "cap": 8}
    )
    past = entry(found, "observed")
    assert (found.spec["steps"], found.spec["every"], past.lag) == (7, step_size, math.ceil(7 / step_size))
    assert (found.rows["holdout"], found.rows["predictions"], past.empirical) == (10, 210, pytest.approx(4))
    assert [step["mae"] for step in found.scores["by_step"]] == pytest.approx(range(1, 8))


def test_under_a_common_shock_the_default_holds_and_counting_every_row_does_not():
    *ours, control = np.sum([shocked_trial(seed, 400, 20) for seed in range(20)], axis=0)
    assert (ours, control >= 3) == ([0, 0, 0], True)


def test_classes_and_groups_of_overlapping_windows_are_read_at_their_own_origins():
    frame = cross_validation(2)
    frame["lead"] = (frame.ds - frame.cutoff).dt.days
    frame["y"] = np.where(frame.ds.dt.day % 3 == 0, "yes", "no")
    frame["model"] = frame.y.where(frame.lead <= 2, frame.y.map({"yes": "no", "no": "yes"}))
    found = verified(frame, target="y", prediction="model", by="lead", known_ahead=["lead"])
    assert entry(found, "observed").empirical == pytest.approx(5 / 7)
    assert [group.empirical for group in found.groups] == [0, 0, 1, 1, 1, 1, 1] * 2


@pytest.mark.parametrize(
    ("unit", "leads", "every", "count"),
    [("D", [1, 2, 3], 7, 1), ("h", range(1, 9), 24, 1), ("D", [1], 7, 3), ("D", [10], 7, 1)],
)
def test_gaps_between_windows_are_not_closed_times(unit, leads, every, count):
    random, step = np.random.default_rng(0), pd.Timedelta(1, unit)
    rows = [
        {"unique_id": f"S{series_id}", "ds": cutoff + lead * step, "cutoff": cutoff, "y": random.normal(), "model": 0.5}
        for series_id in range(count)
        for cutoff in pd.date_range("2024-01-01", periods=30, freq=every * step)
        for lead in leads
    ]
    spec = certify(read(pd.DataFrame(rows)), target="y", prediction="model", metric={"name": "absolute_error"}).spec
    assert (spec["horizon"], spec["steps"], spec["every"]) == (leads[0], len(leads), every)


def test_a_divisor_does_not_rest_on_one_difference():
    frame = shops()
    frame.loc[frame.day < "2024-01-03", "guess"] = np.nan
    found = verified(frame, {"series_by": "shop"}, **SHOPS)
    warm_ups = frame[frame.day <= "2024-02-16"].groupby("shop").sales.agg(lambda sales: sales.diff(7).abs().mean())
    assert {one.series["shop"]: one.divisor for one in found.series} == pytest.approx(warm_ups.to_dict())


def test_a_long_run_of_zeros_does_not_shrink_the_intervals_after_a_launch():
    frame = shops(12, 400)
    frame.loc[(frame.shop == "S8") & (frame.day < "2024-12-01"), ["sales", "guess"]] = 0
    found = certify(read(frame[frame.day > "2024-03-01"], series_by="shop"), **SHOPS, interval={"level": 0.9})
    (launched,) = (one for one in found.series if one.series["shop"] == "S8")
    # It sells on 65 of the 270 days that are judged.
    assert launched.miss_rate * 270 / 65 < 0.25


def test_the_rows_kept_for_a_plot_hold_every_hour_of_the_day():
    details = certified(read(demand(7500)), **PATHS).details
    assert len({time[11:13] for time in details["holdout"][0]["time"]}) == 24
