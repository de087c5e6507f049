from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from ergocert.app.report.figures import Figures, percentage
from ergocert.core.metrics.metric import Metric

RATE = Figures(Metric("error_rate"), "rain")


@given(st.floats(1e-7, 1))
def test_a_bound_in_percent_is_rounded_outwards(share):
    least, most = (Decimal(shown(share).removesuffix("%")) for shown in (RATE.lower, RATE.upper))
    assert float(least / 100) <= share * (1 + 1e-15)
    assert float(most / 100) >= share * (1 - 1e-15)


def test_a_round_rate_stays_round_and_nearly_all_is_not_all():
    assert (RATE.upper(0.07), RATE.lower(0.29), RATE.exact(0.045)) == ("7%", "29%", "4.5%")
    assert (percentage(0.99999), percentage(1.0)) == ("99.9%", "100%")
