"""Sales as they are exported: with no row for no sale, a row for each transaction, or a row for each series."""

import numpy as np
import pandas as pd
import pytest

from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.tables.amounts import zeros_after
from ergocert.core.tables.conform import from_records
from ergocert.core.tables.later import as_long, read_later
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.table import Table
from tests.core.tables.forms import cells, export, frame_of, load, refusal, xlsx
from tests.support.samples import certify

DAYS = pd.date_range("2024-01-01", periods=84)
RANDOM = np.random.default_rng(0)
FULL = pd.DataFrame({"sku": np.repeat(["a", "b", "c"], 84), "day": np.tile(DAYS, 3), "units": RANDOM.poisson(0.8, 252)})
FULL.loc[FULL.day == DAYS[0], "units"] = 4
FULL.loc[251, "units"] = 1
SOLD = FULL[FULL.units > 0]
ACROSS = FULL.pivot(index="sku", columns="day", values="units").rename(columns=lambda day: f"{day:%Y-%m-%d}")


def long(table, name="units"):
    return frame_of(table).sort_values(["series", "time"])[name].tolist()


def test_days_with_no_sale_are_asked_about():
    assert "set `absent` to zero" in refusal(export("absent-zeros"))
    assert len(load(export("absent-zeros"), absent="gap")[0]) == 202
    table, _ = load(export("absent-zeros"), absent="zero")
    assert table.values["y"].mean() == pytest.approx(1.23, abs=0.01)
    assert {table.clock.stamp(time) for time in table.times[table.last_outcomes(["y"])]} == {"2024-07-18"}


def test_gaps_among_readings_far_from_zero_or_beside_zeros_are_not_asked_about():
    kept = RANDOM.random(252) < 0.6
    for frame in (FULL[kept], FULL.assign(units=RANDOM.normal(100, 5, 252))[kept]):
        assert load(frame, series_by="sku")[1] == ""


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_the_zeros_come_back(zone):
    assert long(load(SOLD, series_by="sku", absent="zero", timezone=zone)[0]) == FULL.units.tolist()


def test_a_rare_sale_of_one_or_two_units_is_no_class_and_needs_no_step():
    days = np.cumsum(RANDOM.integers(2, 30, 40))
    table, _ = load({"day": DAYS[0] + pd.to_timedelta(days, "D"), "sold": np.resize([1, 2], 40)}, absent="zero")
    assert (table.clock.step_text, len(table), table.values["sold"].sum()) == ("P1D", np.ptp(days) + 1, 60)


def test_rare_monthly_sales_keep_to_months():
    months = pd.date_range("2018-01-01", periods=60, freq="ME")[[0, 7, 9, 20, 21, 38, 59]]
    assert "set `absent` to zero" in refusal({"month": months, "sold": 3})
    table, _ = load({"month": months, "sold": 3}, absent="zero")
    assert (table.clock.step_text, len(table), table.values["sold"].sum()) == ("P1M", 60, 21)


def test_a_price_is_carried_on_and_the_future_stays_unknown():
    text = "day,units,price,promo,shop\n2024-01-01,3,9.5,1,x\n2024-01-02,4,9.5,0,x\n2024-01-03,5,8.5,1,x\n"
    table, _ = load(text + "2024-01-05,7,7.5,0,x\n2024-01-07,,6.5,1,x\n", absent="zero")
    assert [cells(table, name) for name in table.columns] == [
        [3, 4, 5, 0, 7, None],
        [9.5, 9.5, 8.5, 8.5, 7.5, 6.5],
        list("101001"),
        ["x"] * 6,
    ]


def test_zeros_are_never_taken_for_a_model_s_predictions():
    table, _ = load(SOLD.assign(guess=RANDOM.random(len(SOLD))), series_by="sku", absent="zero")
    with pytest.raises(InputError, match="never predicted"):
        certify(table, target="units", prediction="guess")


def test_later_rows_get_their_zeros_too():
    options, is_early = ReadOptions(series_by="sku", absent="zero"), SOLD.day <= DAYS[40]
    known = Table.from_parquet(load(SOLD[is_early], **options.to_dict())[0].to_parquet())
    sent = read_later(known, SOLD[~is_early].astype(str).to_dict("records"), options, 1).table
    assert long(known.followed_by(zeros_after(known, sent, Limits()))) == FULL.units.tolist()
    assert long(from_records(SOLD, known.clock, [known.columns["units"]], options, ["sku"])[0]) == FULL.units.tolist()


def test_too_many_zeros_are_refused_before_they_are_made():
    assert "With a row at every step" in refusal(SOLD, Limits(max_rows=200), series_by="sku", absent="zero")


def test_transactions_are_summed_and_copies_count():
    told = refusal(export("transactions"), series_by="sku")
    assert "set `duplicates` to sum" in told
    assert "'y'" not in told
    table, _ = load(export("transactions"), series_by="sku", duplicates="sum")
    assert frame_of(table).groupby("series").y.median().tolist() == [10, 9]


def test_timed_sales_of_one_unit_are_summed_by_the_local_day_or_week():
    sales = FULL.loc[FULL.index.repeat(FULL.units)].assign(units=1, price=2.5)
    assert "set `duplicates` to sum" in refusal(sales, series_by="sku")
    sales["day"] += pd.to_timedelta(RANDOM.integers(0, 86_400, len(sales)), "s")
    assert "set `step`, such as P1D, and `duplicates` to sum" in refusal(sales, series_by="sku")
    options = {"series_by": "sku", "duplicates": "sum", "timezone": "Europe/Berlin"}
    table, _ = load(sales, step="P1D", **options)
    assert (long(table), set(table.values["price"])) == (FULL.units.tolist(), {2.5})
    weeks, warnings = load(sales[sales.day < DAYS[-4]], step="P1W", **options)
    assert long(weeks) == FULL.units.to_numpy().reshape(3, 12, 7).sum(axis=2)[:, :-1].ravel().tolist()
    assert "only a part of the step from 2024-03-18" in warnings
    late = [{"sku": "a", "day": "2024-03-25 23:30", "units": 1}] * 2
    sent = read_later(table, late, ReadOptions(step="P1D", **options), 1).table
    assert (sent.clock.stamp(sent.times[0]), cells(sent, "units")) == ("2024-03-25", [2])


def test_a_row_for_each_series():
    assert "set `wide`" in refusal(export("row-per-series"))
    table, _ = load(export("row-per-series"), wide=True)
    means = frame_of(table).groupby("series").value.mean()
    assert means[[f"W{k}" for k in range(1, 41)]].tolist() == pytest.approx(100 * np.arange(1, 41), rel=0.02)


@pytest.mark.parametrize(
    "data",
    [
        ACROSS.to_csv(),
        ACROSS.iloc[::-1, ::-1].assign(Total=1).to_csv(sep=";"),
        ACROSS.rename_axis(None).to_csv(),
        xlsx(ACROSS.rename(columns=pd.Timestamp).reset_index()),
        ACROSS.set_axis([f"d_{day}" for day in range(1, 85)], axis=1).to_csv(),
        ACROSS.set_axis(range(1, 85), axis=1).to_csv(),
        ACROSS.set_axis([1001, 1002, 1003]).rename_axis("sku").to_csv(),
        ACROSS.to_csv(header=False),
        ACROSS.set_axis(pd.period_range("2015-01", periods=84, freq="M").strftime("%Y%m"), axis=1).to_csv(),
        ACROSS.set_axis(DAYS.strftime("%Y%m%d"), axis=1).to_csv(),
    ],
    ids=[
        "dates",
        "backwards",
        "no corner",
        "xlsx",
        "M5",
        "counted",
        "numbered series",
        "no header",
        "months",
        "compact",
    ],
)
def test_times_across_give_the_long_table(data):
    assert long(load(data, wide=True)[0], "value") == FULL.units.tolist()


def test_a_spreadsheet_s_days_across_are_dates():
    table, _ = load(ACROSS.set_axis(range(45292, 45292 + 84), axis=1).to_csv(), wide=True)
    assert table.clock.stamp(table.times[0]) == "2024-01-01"
    assert "none names the rows' series" in refusal(ACROSS.to_csv(index=False), wide=True)


def test_all_the_leading_columns_name_a_series_unless_some_are_picked():
    data = ACROSS.assign(store=["x", "x", "y"]).set_index("store", append=True).to_csv()
    assert load(data, wide=True)[0].panel.keys == [("a", "x"), ("b", "x"), ("c", "y")]
    assert cells(load(data, wide=True, series_by="sku")[0], "store")[:4] == ["x", "x", "y", "x"]
    summed = load(data, wide=True, series_by="store", duplicates="sum")[0]
    assert long(summed, "value")[:84] == ACROSS[:2].sum().tolist()


def test_series_of_different_lengths_end_together_and_empty_cells_may_be_zeros():
    table, _ = load("V1,V2,V3,V4,V5\nA,1.5,2.5,3.5,4.5\nB,5.5,6.5,,\n", wide=True)
    assert frame_of(table).query("series == 'B'")[["time", "value"]].to_numpy().tolist() == [[3, 5.5], [4, 6.5]]
    ragged = "V1,V2,V3,V4,V5\nA,1.5,2.5,3.5,4.5\nB,5.5,6.5\nC,7.5,8.5,9.5\n"
    assert frame_of(load(ragged, wide=True)[0]).query("time == 4").value.tolist() == [4.5, 6.5, 9.5]
    blank = ACROSS.mask(ACROSS == 0).to_csv()
    assert "`absent`" in refusal(blank, wide=True)
    assert long(load(blank, wide=True, absent="zero")[0], "value") == FULL.units.tolist()


def test_later_rows_may_run_across_too():
    options, known = ReadOptions(wide=True), load(ACROSS.iloc[:, :-1].to_csv(), wide=True)[0]
    sent = read_later(known, ACROSS.iloc[:, -1:].reset_index().to_dict("records"), options, 1).table
    assert long(known.followed_by(sent), "value") == FULL.units.tolist()
    assert len(as_long(ACROSS.reset_index(), known.clock, options)) == 252


def test_a_tsf_file_is_named():
    assert "This is a .tsf file" in refusal(export("monash-tsf"))


def test_names_stay_as_written():
    panel = load(export("decimal-ids"))[0].panel
    assert (panel.keys, panel.places([("1",), ("2.50",)]).tolist()) == ([("1.0",), ("2.0",), ("2.5",)], [0, -1])
    names = FULL.assign(sku=np.repeat(["1", "1.0", "01"], 84))
    assert sorted(load(names, series_by="sku")[0].panel.keys) == [("01",), ("1",), ("1.0",)]
    joined = FULL[:84].assign(sku=np.repeat(["7", "7.0"], 42))
    assert load(joined, series_by="sku")[0].panel.keys == [("7",)]


def test_a_target_is_never_carried_on_or_averaged_beside_the_amounts():
    calls = SOLD.rename(columns={"units": "number_of_calls"}).assign(minutes=RANDOM.uniform(1, 9, len(SOLD)))
    assert long(load(calls, series_by="sku", absent="zero")[0], "number_of_calls") == FULL.units.tolist()
    costs, asked = calls.rename(columns={"number_of_calls": "cost"}), {"target": "cost", "prediction": {"lag": 1}}
    with pytest.raises(InputError, match=r"keeps its last value.*`numbers`"):
        certify(load(costs, series_by="sku", absent="zero")[0], **asked)
    with pytest.raises(InputError, match=r"not summed.*`numbers`"):
        certify(load(pd.concat([costs, costs]), series_by="sku", duplicates="sum", absent="gap")[0], **asked)
    table = load(costs, series_by="sku", absent="zero", numbers=["cost"])[0]
    error = FULL.groupby("sku").units.diff().abs().mean()
    assert certify(table, **asked).scores["holdout"]["external"]["mae"] == pytest.approx(error)
