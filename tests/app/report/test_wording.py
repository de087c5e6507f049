from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ergocert.app.report.dates import Dates
from ergocert.app.report.figures import Figures, percentage
from ergocert.app.report.prose import plain
from ergocert.core.metrics.metric import Metric
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.stated import parse_step

RATE = Figures(Metric("error_rate"), "rain")


@given(st.floats(1e-7, 1))
def test_a_bound_in_percent_is_rounded_outwards(share):
    least, most = (Decimal(shown(share).removesuffix("%")) for shown in (RATE.lower, RATE.upper))
    assert float(least / 100) <= share * (1 + 1e-15)
    assert float(most / 100) >= share * (1 - 1e-15)


def test_a_round_rate_stays_round_and_nearly_all_is_not_all():
    assert (RATE.upper(0.07), RATE.lower(0.29), RATE.exact(0.045)) == ("7%", "29%", "4.5%")
    assert (percentage(0.99999), percentage(1.0)) == ("99.9%", "100%")


@pytest.mark.parametrize(
    ("clock", "steps", "span"),
    [
        (parse_step("PT30M"), 48, "24 hours"),
        (parse_step("PT30M"), 336, "7 days"),
        (parse_step("PT15M"), 3, "45 minutes"),
        (parse_step("P1W"), 1, "1 week"),
        (parse_step("P3M"), 2, "6 months"),
        (Clock(kind="business_days"), 5, "5 working days"),
        (Clock(kind="working", step=3600 * 10**6), 48, "48 working hours"),
        (Clock(), 2, "2 steps"),
    ],
)
def test_steps_are_told_in_the_clocks_own_units(clock, steps, span):
    assert Dates(clock).span(steps) == span


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("It shifts near 2024-03-01T01:00:00Z.", "It shifts near 1 Mar 2024, 02:00."),
        ("It shifts near 2024-03-01.", "It shifts near 1 Mar 2024, 01:00."),
        ("A step of P1D, capped at 5.36871e+08.", "A step of 1 day, capped at 536,871,000."),
        ("On the 1 past rows of 21 rows, 48 steps back.", "On the 1 past row of 21 rows, 2 days back."),
        ("The pilot's list is in `known_ahead`.", "The trial search's list is in “known ahead”."),
        (
            "The model's '2 steps `x` P1D' and \"it's 1e+05\" stay.",
            "The model's '2 steps `x` P1D' and \"it's 1e+05\" stay.",
        ),
    ],
)
def test_a_stored_sentence_is_set_for_people_but_a_users_text_stays(stored, shown):
    assert plain(stored, Dates(parse_step("PT1H").model_copy(update={"timezone": "Europe/Berlin"}))) == shown
