"""Means, quantiles, totals and explanations, with no server."""

import io

import numpy as np
import pandas as pd
import pytest

import ergocert
from ergocert.app.library.frames import csv_of
from ergocert.core.certified import CertifiedModel
from ergocert.core.intervals import tracker
from ergocert.core.model.forecast import ForecastOptions
from ergocert.core.monitor.counting import advance
from ergocert.core.monitor.state import MonitorState
from tests.support.running import ergocert as command

STEPS, FITTED = 4, 240
TOTALS = [
    {"name": "lead time", "steps": 3},
    {"name": "by brand", "by": ["Brand"]},
    {"name": "all", "by": []},
    {"name": "all in time", "steps": 3, "by": []},
]
RATES = {"a": 0.0, "b": 0.3, "c": 1.0, "d": 20.0, "e": 40.0, "f": 60.0}


def sales(days=420):
    """Poisson counts at `RATES`, which a `promo` raises by half. `noise` does nothing."""
    random, count = np.random.default_rng(0), len(RATES)
    frame = pd.DataFrame(
        {"unique_id": np.repeat(list(RATES), days), "ds": np.tile(pd.date_range("2023", periods=days), count)}
    )
    frame = frame.assign(promo=(random.random(len(frame)) < 0.2) * 1.0, noise=random.normal(size=len(frame)))
    frame["brand"] = np.where(frame.unique_id < "d", "rare", "usual")
    return frame.assign(y=random.poisson(frame.unique_id.map(RATES) * (1 + frame.promo / 2)) * 1.0)


FRAME = sales()
DAYS = FRAME.ds.unique()


def until(day):
    """The rows before this day, and the inputs of a path from there."""
    frame = FRAME[FRAME.ds < DAYS[day + STEPS]]
    return frame.assign(y=frame.y.where(frame.ds < DAYS[day]))


@pytest.fixture(scope="module")
def fitted():
    fields = {"steps": STEPS, "quantiles": [0.9, 0.1, 0.5], "totals": TOTALS, "known_ahead": ["promo"]}
    return ergocert.fit(until(FITTED), "y", effort="quick", network={"depth": 0}, backtest={"folds": 2}, **fields)


def test_quantiles_are_whole_and_rise_and_means_are_each_series_own(fitted):
    path = fitted.path(until(FITTED))
    assert list(path.columns) == ["unique_id", "time", "step", "value", "mean", "q0.1", "q0.5", "q0.9"]
    levels, by_series = path.iloc[:, -3:].to_numpy(), path.groupby("unique_id")
    assert (levels.min(), (levels % 1).max(), np.diff(levels).min()) == (0, 0, 0)
    assert by_series["q0.9"].max()["a"] == by_series["mean"].max()["a"] == 0
    future = until(FITTED).query("y != y")
    truth = (future.unique_id.map(RATES) * (1 + future.promo / 2)).groupby(future.unique_id).mean()
    assert by_series["mean"].mean().tolist() == pytest.approx(truth.tolist(), rel=0.2, abs=0.15)
    entry = fitted.forecast(until(FITTED))["path"][-1]
    assert [entry["mean"], *entry["quantiles"].values()] == pytest.approx(path.iloc[-1, -4:].tolist())


def test_the_back_test_scores_each_level_of_the_path_and_of_each_total(fitted, tmp_path):
    scores = fitted.certificate.scores["holdout"]
    assert list(scores["totals"]) == [one["name"] for one in TOTALS]
    for by_level, room in ((scores["quantiles"], 0.03), (scores["totals"]["lead time"], 0.05)):
        assert list(by_level) == ["0.1", "0.5", "0.9"]
        assert all(one["below"] - room < float(level) < one["coverage"] + room for level, one in by_level.items())
    fitted.save(tmp_path)
    (data := tmp_path / "data.csv").write_bytes(csv_of(until(FITTED)))
    certificate, draws = fitted.certificate.to_dict(), tmp_path / "draws.safetensors"
    assert ergocert.verify(certificate, data, draws).mismatches == []
    certificate["scores"]["holdout"]["totals"]["all"]["0.9"]["coverage"] += 0.05
    assert [one.field for one in ergocert.verify(certificate, data, draws).mismatches] == [
        "scores.holdout.totals.all.0.9.coverage"
    ]


def test_means_add_up_at_every_level_and_quantiles_do_not(fitted):
    path = fitted.path(frame := until(FITTED + 5))
    lead, brands, whole, both = (fitted.path(frame, total=one["name"]) for one in TOTALS)
    first = path[path.step <= 3].groupby("unique_id")
    assert lead["mean"].tolist() == pytest.approx(first["mean"].sum().tolist())
    assert lead.time.tolist() == first.time.max().tolist()
    by_brand = path.groupby([path.unique_id >= "d", "step"])["mean"].sum()
    assert (brands.brand.tolist(), brands["mean"].tolist()) == (
        ["rare"] * 4 + ["usual"] * 4,
        pytest.approx(by_brand.tolist()),
    )
    assert whole.value.tolist() == pytest.approx(path.groupby("step")["mean"].sum().tolist())
    assert both["mean"].tolist() == pytest.approx([lead["mean"].sum()])
    # A Poisson sum's deviation is the root of its mean.
    assert (both["q0.9"] - both["q0.1"])[0] == pytest.approx(2 * 1.28 * both["mean"][0] ** 0.5, rel=0.4)
    assert both["q0.9"][0] < lead["q0.9"].sum() < path[path.step <= 3]["q0.9"].sum()


def test_a_new_item_joins_its_totals(fitted):
    frame = until(FITTED)
    frame = pd.concat([frame, frame[(frame.unique_id == "f") & frame.y.isna()].assign(unique_id="new")])
    path, brands, lead = (fitted.path(frame, total=name) for name in (None, "by brand", "lead time"))
    assert brands["mean"][4:].tolist() == pytest.approx(
        path[path.unique_id >= "d"].groupby("step")["mean"].sum().tolist()
    )
    assert (brands.note.notna().tolist(), lead.unique_id.iloc[-1]) == ([False] * 4 + [True] * 4, "new")
    assert lead["mean"].sum() == pytest.approx(path[path.step <= 3]["mean"].sum())
    explained = fitted.path(frame, explain=True)
    assert explained.filter(like="contributions.").sum(axis=1).tolist() == pytest.approx(path.value.tolist())


def test_a_total_says_what_it_lacks(fitted):
    frame = until(FITTED)
    late = frame[(frame.unique_id != "f") | (frame.ds != DAYS[FITTED - 1])]
    assert fitted.forecast(late, total="all")["path"][-1]["note"][:24] == "It leaves out 1 of its 6"
    answer = fitted.forecast(frame[(frame.unique_id != "f") | (frame.ds < DAYS[100])], total="all")
    assert ([one["series"] for one in answer["skipped"]], "note" in answer) == ([{"unique_id": "f"}], False)
    assert answer["value"] == pytest.approx(fitted.forecast(frame[frame.unique_id != "f"], total="all")["value"])
    short = frame[(frame.unique_id != "e") | (frame.ds < DAYS[FITTED + 3])]
    assert [one["value"] is None for one in fitted.forecast(short, total="all")["path"]] == [False] * 3 + [True]
    assert fitted.path(short, total="lead time").value.notna().all()
    with pytest.raises(ergocert.InputError, match=r"step 4.*'e'.*'promo'"):
        fitted.path(short, total="all")
    with pytest.raises(ergocert.InputError, match=r"no total named 'lead'.*'lead time'"):
        fitted.path(frame, total="lead")


def test_the_monitor_moves_the_quantiles_in_pieces_as_a_frame_does_at_once(fitted, monkeypatch):
    frame = until(FITTED + 60)
    frame = frame.assign(y=frame.y * np.where(frame.ds >= DAYS[FITTED], 1.5, 1))
    model, watch = CertifiedModel(fitted.model, fitted.certificate), MonitorState()
    table, latest = model.history(frame), model.history(until(FITTED))
    for day in (1, 2, 30, 60):
        known = model.history(frame[frame.ds < DAYS[FITTED + day]])
        new = known.take(known.times > latest.past(["y"]).times[-1])
        watch, latest = advance(fitted.certificate, fitted.model, watch, latest, new)
    state = watch.intervals
    assert state.quantiles.ladder.offsets != fitted.model.intervals.quantiles.ladder.offsets
    monkeypatch.setattr(tracker, "POINTS_AT_ONCE", 500)
    for total in (None, "lead time", "all in time"):
        options = ForecastOptions(total=total)
        pd.testing.assert_frame_equal(model._replace(observed=state).path(table, options), model.path(table, options))


def test_contributions_sum_to_the_value_and_importance_finds_the_promotion(fitted):
    frame = until(FITTED)
    frame = frame.assign(promo=frame.promo.where(frame.y.notna(), 1.0 * (frame.ds == DAYS[FITTED + 1])))
    path = fitted.path(frame, explain=True)
    parts = path.filter(like="contributions.")
    assert sorted(name.split(".")[1] for name in parts) == ["brand", "noise", "promo", "y"]
    assert parts.sum(axis=1).tolist() == pytest.approx(path.value.tolist())
    assert path[path.unique_id == "e"]["contributions.promo"].tolist() == pytest.approx([0, 20, 0, 0], rel=0.3)
    assert next(iter(fitted.importance)) == "promo"
    assert abs(fitted.importance["noise"]) < fitted.importance["promo"] / 10


def test_the_command_forecasts_from_a_saved_fit(fitted, tmp_path):
    fitted.save(tmp_path / "fit")
    (frame := until(FITTED + 9)).to_csv(file := tmp_path / "tonight.csv", index=False)
    printed = command("forecast", file, "--model", tmp_path / "fit", "--total", "lead time").stdout
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(printed)), fitted.path(frame, total="lead time"), check_dtype=False
    )
    frame[frame.ds >= DAYS[FITTED + 4]].to_csv(file, index=False)
    assert "It is made from 5 days of history" in command("forecast", file, "--model", tmp_path / "fit").stderr


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"quantiles": [90]}, "less than or equal to 0.999"),
        ({"totals": [{"name": "x"}]}, "Give `steps`, `by` or both"),
        ({"totals": [{"name": "x", "steps": 2}]}, "sums 2 steps, and a forecast covers 1"),
        ({"totals": [{"name": "x", "by": []}] * 2}, "Two `totals` are named 'x'"),
        ({"totals": [{"name": "x", "by": ["promo"]}]}, "changes within the series 'a'"),
        ({"totals": [{"name": "x", "by": ["brnd"]}]}, "no such column"),
        ({"quantiles": [0.5], "target": "brand"}, "for one target of numbers"),
    ],
)
def test_mistakes_are_refused(fields, message):
    with pytest.raises(ergocert.InputError, match=message):
        ergocert.fit(until(60), **{"target": "y"} | fields)
