"""Numbers and times as sentences show them."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal


def _show(value: float, rounding: str, digits: int = 3) -> str:
    rounded = Context(prec=digits, rounding=rounding).create_decimal(repr(float(value))).normalize()
    return f"{rounded:,f}" if rounded == 0 or Decimal("1e-6") <= abs(rounded) < Decimal("1e15") else f"{rounded:e}"


def upper(value: float) -> str:
    """An upper bound is never rounded down."""
    return _show(value, ROUND_CEILING)


def lower(value: float) -> str:
    return _show(value, ROUND_FLOOR)


def about(value: float, digits: int = 3) -> str:
    return _show(value, ROUND_HALF_EVEN, digits)


def confidence(delta: float) -> str:
    return f"With {((1 - Decimal(repr(delta))) * 100).normalize():f}% confidence"


def day(time: str | int | None) -> str:
    return str(time).removesuffix("T00:00:00Z")


def percent_down(share: float) -> str:
    return f"{_show(100 * share, ROUND_FLOOR, 2)}%"


def percent(share: float) -> str:
    """Of a share that a user gave."""
    return f"{(Decimal(repr(share)) * 100).normalize():f}%"


def exact(value: float) -> str:
    return _show(value, ROUND_HALF_EVEN, 17)
