"""Rows at irregular times, whose outcomes may be known only months later."""

import numpy as np
import pandas as pd
import pytest

from ergocert.core.errors import InputError
from ergocert.core.tables.description import describe_table
from ergocert.core.tables.events import numbered_after
from ergocert.core.tables.later import read_later
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.events import event_after, events_between, numbered
from ergocert.core.tables.time.instants import DAY, SECOND
from tests.core.tables.forms import load, loans, refusal
from tests.support.samples import certify, entry

LOANS = loans()
SPEC = {"target": "defaulted", "prediction": "p", "metric": "brier"}


def events(frame, **options):
    return load(frame, step="events", **options)[0]


def in_flight(known):
    """Count, one loan at a time, the loans from it on that are issued by the time its outcome is known."""
    return max(int((LOANS.issued[place:] <= known[place]).sum()) for place in range(len(LOANS)))


def test_events_keep_their_dates_and_their_order():
    assert "set `step` to events" in refusal(LOANS)
    for frame in (LOANS, LOANS[::-1], pd.concat([LOANS[LOANS.issued >= "2022"], LOANS[LOANS.issued < "2022"]])):
        table = Table.from_parquet(events(frame).to_parquet())
        assert table.values["p"].tolist() == LOANS.p.tolist()
        assert table.ticks.tolist() == list(range(len(LOANS)))
        assert table.clock.local(table.times).normalize().tolist() == LOANS.issued.tolist()
    assert (describe_table(table).time.step, describe_table(table).time.gaps) == ("events", 0)
    assert "Leave `series_by` out" in refusal(LOANS, step="events", series_by="grade")


def test_numbers_survive_the_millionth_event():
    times = numbered(np.repeat([0, DAY], 3), SECOND - 2)
    assert (np.diff(times) > 0).all()
    assert [events_between(int(times[0]), int(time), DAY // 3) for time in times] == list(range(6))
    for count in (-3_000_001, -1, 0, 7, 2_500_000):
        assert events_between(int(times[1]), event_after(int(times[1]), count, SECOND), SECOND) == count


def test_the_horizon_is_the_most_events_in_flight():
    table, waited = events(LOANS), LOANS.issued + pd.DateOffset(months=2)
    closed = LOANS.issued + pd.to_timedelta(LOANS.index % 40, "D")
    dated = events(LOANS.assign(closed=closed), time="issued")
    cases = [
        (table, {}, LOANS.groupby("issued").size().max()),
        (table, {"known_after": "P2M"}, in_flight(waited)),
        (table, {"horizon": "P2M"}, in_flight(waited)),
        (table, {"horizon": 300, "known_after": "P2M"}, 300),
        (dated, {"known_after": "Closed"}, in_flight(closed)),
        (dated, {}, in_flight(closed)),
    ]
    found = [certify(rows, **SPEC, **fields) for rows, fields, _ in cases]
    assert [one.resolved_spec.horizon for one in found] == [right for *_, right in cases]
    assert entry(found[0], "observed").bound < entry(found[1], "observed").bound
    for wait, told in (("P9Y", "count as one"), ("grade", "does not hold dates")):
        with pytest.raises(InputError, match=told):
            certify(table, **SPEC, known_after=wait)


def test_groups_and_periods_go_by_date():
    found = certify(events(LOANS), **SPEC, known_after="P1M", by="year", period="P3M", to="2023-06-30")
    kept = LOANS[LOANS.issued <= "2023-06-30"]
    errors = ((kept.p - kept.defaulted) ** 2).groupby(kept.issued.dt.year.astype(str)).mean()
    assert {one.group: one.measured for one in found.groups if one.claim == "observed"} == pytest.approx(
        errors.to_dict()
    )
    promise = entry(found, "next_period")
    start, end = pd.Timestamp(promise.start), pd.Timestamp(promise.end)
    assert "2023-07-30" < f"{start:%Y-%m-%d}" < "2023-08-25"
    assert (end - start).days == pytest.approx(91, abs=2)
    assert promise.period.steps == pytest.approx(2 * 91, rel=0.1)
    assert all(one.bound for one in certify(events(LOANS), **SPEC, by="grade").groups if one.claim == "observed")


def test_outcomes_that_came_early_are_not_counted():
    is_recent = LOANS.issued > LOANS.issued.max() - pd.Timedelta(days=60)
    frame = LOANS.assign(defaulted=LOANS.defaulted.mask(is_recent & (LOANS.defaulted == 0)))
    found = certify(events(frame), **SPEC, known_after="P60D")
    assert found.rows["holdout"] == frame.defaulted.isna().argmax()


def test_later_events_are_new_or_known_by_their_place_in_their_day():
    cut = int(np.flatnonzero(LOANS.issued.duplicated())[100])
    known, whole = events(LOANS[:cut]), events(LOANS)

    def placed(frame):
        sent = read_later(known, frame.astype(str).to_dict("records"), ReadOptions(step="events"), 1).table
        return numbered_after(known, sent).times.tolist()

    first = int(LOANS.issued.searchsorted(LOANS.issued[cut - 20]))
    assert placed(LOANS[cut : cut + 9]) == whole.times[cut : cut + 9].tolist()
    assert placed(LOANS[first : cut + 9]) == whole.times[first : cut + 9].tolist()
    with pytest.raises(InputError, match="Send events in time order"):
        placed(pd.concat([LOANS[first : first + 1]] * 12))
