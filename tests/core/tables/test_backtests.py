"""Back-tests as each tool writes them."""

import re

import numpy as np
import pandas as pd
import pytest

from ergocert.core.errors import InputError
from ergocert.core.tables.description import describe_table
from ergocert.core.tables.table import Table
from tests.core.tables.forms import export, load, refusal
from tests.support.samples import certify, entry

MISSES = {"name": "interval_miss_rate", "lower": "model-lo-90", "upper": "model-hi-90"}


def windows(step="D", every=2, series="ab"):
    """Twelve windows of four steps. Each forecast is too high by its steps ahead, so the mean error is 2.5."""
    times, outcomes = (
        pd.date_range("2021-01-04", periods=90, freq=step),
        np.random.default_rng(0).normal(50, 9, (2, 90)),
    )
    rows = [
        (name, fold, times[every * fold], times[every * fold + ahead], ahead, outcomes[place, every * fold + ahead])
        for place, name in enumerate(series)
        for fold in range(12)
        for ahead in range(1, 5)
    ]
    frame = pd.DataFrame(rows, columns=["name", "fold", "cutoff", "time", "h", "y"]).round({"y": 2})
    return frame.assign(pred=frame.y + frame.h)


def written(frame, **names):
    return frame[list(names)].rename(columns=names).to_csv(index=False)


def summary(table, prediction, **spec):
    """The numbers of series and origins, the nearest and furthest steps, and the mean error."""
    found = certify(table, target="y", prediction=prediction, metric="mae", not_leaked=True, **spec)
    resolved, error = found.resolved_spec, found.scores["holdout"]["external"]["mae"]
    return table.series_count, describe_table(table).cutoffs, resolved.horizon, resolved.furthest, round(error, 3)


def advised(data):
    """Read a file with whatever its refusals advise."""
    options = {}
    for _ in range(3):
        try:
            return load(data, **options)[0]
        except InputError as error:
            options |= dict(re.findall(r"`(\w+)` to '([^']+)'", str(error)))
    raise AssertionError(options)


@pytest.mark.parametrize(
    ("name", "prediction", "right"),
    [
        ("prophet-cv-offbeat", "yhat", (1, 12, 1, 12, 3.759)),
        ("prophet-cv-halfday", "yhat", (1, 40, 1, 7, 4.199)),
        ("cv-other-names", "model", (3, 30, 1, 4, 3.432)),
        ("cv-fold-number", "model", (1, 50, 1, 4, 2.88)),
        ("cv-upper-case", "ETS", (2, 10, 1, 4, 2.5)),
        ("cv-serial-days", "ETS", (2, 10, 1, 4, 2.5)),
        ("id-nbsp", "ETS", (2, 10, 1, 4, 2.5)),
    ],
)
def test_exported_back_tests(name, prediction, right):
    assert summary(advised(export(name)), prediction) == right


def test_a_spreadsheet_s_days_are_dates():
    time = describe_table(load(export("cv-serial-days"))[0]).time
    assert (time.start[:10], time.end[:10]) == ("2024-01-02", "2024-01-23")
    assert not load(export("cv-serial-days"), step="1")[0].clock.has_calendar


def test_folds_are_not_offered_a_merge():
    assert "duplicates" not in refusal(export("cv-fold-number"))


VALUES = {"y": "y", "pred": "pred"}
LAYOUTS = {
    "AutoGluon": lambda frame: written(frame, name="item_id", time="timestamp", fold="window", **VALUES),
    "skforecast": lambda frame: written(frame, time="", name="level", fold="fold", **VALUES),
    "darts": lambda frame: written(frame, fold="", time="time", name="store", **VALUES),
    "fable": lambda frame: written(frame, fold=".id", name="Region", time="Month", **VALUES),
    "dated": lambda frame: written(frame, name="store", cutoff="forecast_date", time="target_date", **VALUES),
    "cutoff": lambda frame: written(frame, name="store", time="date", cutoff="Cutoff", **VALUES),
    "steps ahead": lambda frame: written(frame, name="store", time="date", h="horizon", **VALUES),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("step", "every", "series"), [("D", 1, "ab"), ("MS", 2, "a"), ("W", 4, "ab"), ("h", 6, "a")])
def test_following_the_advice_gives_the_right_result(layout, step, every, series):
    table = advised(LAYOUTS[layout](windows(step, every, series)))
    assert summary(table, "pred") == (len(series), 12, 1, 4, 2.5)


def test_fable_s_models_become_columns():
    one = windows("QS").assign(time=lambda frame: frame.time.dt.to_period("Q").dt.strftime("%Y Q%q"))
    both = pd.concat([one.assign(model="ETS"), one.assign(model="naive", pred=one.y + 7)]).sort_values(["fold", "name"])
    data = written(both, fold=".id", name="Region", model=".model", time="Quarter", y="y", pred=".mean")
    assert [summary(advised(data), model) for model in ("ETS", "naive")] == [(2, 12, 1, 4, 2.5), (2, 12, 1, 4, 7)]


def test_sktime_s_column_for_each_cutoff():
    frame = windows(series="a")
    across = frame.pivot(index="time", columns="cutoff", values="pred").rename(columns=lambda day: f"{day:%Y-%m-%d}")
    data = across.assign(y=frame.groupby("time").y.first()).rename_axis(None).to_csv()
    assert summary(load(data)[0], "prediction") == (1, 12, 1, 4, 2.5)
    assert "sktime's evaluate" in refusal("test_MAPE,fit_time,pred_time,len_train_window,cutoff\n0.1,1,1,12,2020-01\n")


def test_a_gap_before_each_fold_is_given_as_the_horizon():
    table = Table.from_parquet(load(LAYOUTS["skforecast"](windows()))[0].to_parquet())
    assert summary(table, "pred", horizon=3) == (2, 12, 3, 6, 2.5)


@pytest.mark.parametrize(("step", "late"), [("D", "23h"), ("B", "12h"), ("W", "3D"), ("ME", "2D"), ("h", "30min")])
def test_a_cutoff_between_rows_counts_as_the_row_before(step, late):
    frame = windows(step, 3, "a")
    frame["cutoff"] += pd.Timedelta(late) * np.sign(frame.fold % 3)
    assert summary(load(written(frame, time="ds", cutoff="cutoff", **VALUES))[0], "pred") == (1, 12, 1, 4, 2.5)


def test_what_is_refused():
    data = LAYOUTS["dated"](windows())
    assert "is not after its 'target_date'" in refusal(data, time="forecast_date", origin="target_date")
    assert "no such column" in refusal(data, origin="cutof")
    assert "does not go with" in refusal(export("cv-upper-case"), absent="zero")


def test_the_seasonal_naive_scores_as_itself():
    found = certify(load(export("cv-seasonal-naive"))[0], target="y", prediction="model", metric="mae")
    scores = found.scores["holdout"]
    assert scores["external"] == scores["seasonal_naive"]
    assert scores["external"]["mae"] == pytest.approx(44.46, abs=0.005)


def test_an_honest_mean_of_series_of_different_sizes_is_no_leak():
    found = certify(load(export("cv-false-leak"))[0], target="y", prediction="model", metric="mae")
    assert (found.warnings, round(found.scores["holdout"]["external"]["mae"], 3)) == ([], 24.969)


@pytest.mark.parametrize(
    ("name", "right"), [("cv-interval-mae", 14 / 180), ("interval-crossed", 24 / 240), ("interval-infinite", 22 / 240)]
)
def test_intervals_count_every_row(name, right):
    found = certify(load(export(name))[0], target="y", metric=MISSES)
    assert entry(found, "observed").measured == pytest.approx(right)
    assert {one.mae for one in found.series} == {None}
    assert ("'s2' at 2020-03-11, 's3' at 2020-03-11" in " ".join(found.warnings)) == (name == "interval-crossed")


def test_swapped_ends_and_the_score_of_an_infinite_interval_are_refused():
    table = load(export("interval-infinite"))[0]
    for fields, told in (
        ({"metric": MISSES | {"lower": "model-hi-90", "upper": "model-lo-90"}}, "Swap"),
        ({"metric": MISSES | {"name": "interval_score", "level": 0.9}}, "infinite score"),
        ({"prediction": "model-hi-90"}, "has infinite values"),
    ):
        with pytest.raises(InputError, match=told):
            certify(table, target="y", **fields)


@pytest.mark.parametrize("origin", [{"cutoff": "train_end"}, {"fold": "cv_id"}])
def test_windows_that_do_not_overlap_are_not_taken_for_single_steps(origin):
    data = written(windows("W-MON", every=4), name="unique_id", time="ds", y="y", pred="pred", **origin)
    assert summary(advised(data), "pred") == (2, 12, 1, 4, 2.5)


def test_the_start_of_each_row_s_week_is_no_cutoff():
    frame = windows(every=4).assign(monday=lambda rows: rows.time - pd.to_timedelta(rows.time.dt.day_of_week, "D"))
    assert not load(written(frame, name="unique_id", time="ds", y="y", monday="monday"))[0].cutoffs
    frame = frame[frame.time.dt.day_of_week < 5].assign(sunday=lambda rows: rows.monday - pd.Timedelta(days=1))
    assert not load(written(frame, name="unique_id", time="ds", y="y", sunday="week_start"))[0].cutoffs
