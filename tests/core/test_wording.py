"""Sentences are worded where they are made, so that no surface has to read them."""

import pickle

import numpy as np
import pytest

from ergocert.core import wording
from ergocert.core.errors import InputError, QuotaError, quote
from ergocert.core.spec import Spec
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.stated import parse_step


@pytest.mark.parametrize(
    ("clock", "steps", "span"),
    [
        (parse_step("PT30M"), 48, "24 hours"),
        (parse_step("PT30M"), 336, "7 days"),
        (parse_step("PT15M"), 3, "45 minutes"),
        (parse_step("P1W"), 1, "1 week"),
        (parse_step("P1D"), 365.25, "365.25 days"),
        (parse_step("P3M"), 2, "6 months"),
        (Clock(kind="business_days"), 5, "5 working days"),
        (Clock(kind="working", step=3600 * 10**6), 48, "48 working hours"),
        (Clock(), 2, "2 steps"),
    ],
)
def test_steps_are_told_in_the_clocks_own_units(clock, steps, span):
    assert clock.dates.span(steps) == span


def test_a_range_names_its_unit_once_if_both_ends_share_it():
    spans = parse_step("PT1H").dates.spans
    assert (spans(1, 1), spans(1, 24), spans(1, 48)) == ("1 hour", "1 to 24 hours", "1 hour to 2 days")


@pytest.mark.parametrize(
    ("step", "utc", "said", "stamped"),
    [
        ("PT1H", "2024-03-01T00:00", "1 Mar 2024, 01:00", "2024-03-01 01:00"),
        ("PT1H", "2024-02-29T23:00", "1 Mar 2024, 00:00", "2024-03-01"),
        ("P1D", "2024-02-29T23:00", "1 Mar 2024", "2024-03-01"),
        ("P1M", "2024-03-14T23:00", "Mar 2024", "2024-03-15"),
        ("PT1S", "2024-07-01T10:00:05", "1 Jul 2024, 12:00:05", "2024-07-01 12:00:05"),
    ],
)
def test_times_are_told_on_the_datas_wall_clock(step, utc, said, stamped):
    clock = parse_step(step).model_copy(update={"timezone": "Europe/Berlin"})
    time = int(np.datetime64(utc, "us").astype(np.int64))
    assert (clock.when(time), clock.stamp(time)) == (said, stamped)


def test_counts_agree_with_their_nouns_and_have_no_exponent():
    assert [wording.counted_are(count, "row") for count in (1, 2000)] == ["1 row is", "2,000 rows are"]
    assert (wording.number(2.0**29), wording.number(0.00001)) == ("536,870,912", "0.00001")


def test_a_marked_field_is_named_but_a_users_backticks_stay():
    sentence = f"List {quote('`my_column` 2 steps')} in `known_ahead`."
    assert wording.fields_named(sentence) == "List '`my_column` 2 steps' in “known ahead”."


def test_a_refused_spec_gives_each_mistake_with_its_path_and_the_fields_that_settle_it():
    with pytest.raises(InputError) as refused:
        Spec.parse({"dataset": "d", "target": "y", "delta": 2, "requirements": [{"at_least": 2, "at_most": 1}]})
    paths = [one.path for one in refused.value.mistakes]
    assert sorted(paths) == ["delta", "requirements.0"]
    assert str(refused.value) == " ".join(f"{path}: {message}" for path, message in refused.value.mistakes)
    assert set(refused.value.fields) == {*paths, "requirements.0.at_least", "requirements.0.at_most"}


@pytest.mark.parametrize("kind", [InputError, QuotaError])
def test_a_hint_is_in_the_message_alone_even_from_another_process(kind):
    error = pickle.loads(pickle.dumps(kind("Too many.", hint="The setting is X.")))
    assert (str(error), error.mistakes) == ("Too many. The setting is X.", [("", "Too many.")])
