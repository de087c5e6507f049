"""Write numbers and times as sentences show them."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal


def _show(value: float, rounding: str, digits: int = 3) -> str:
    """Write a number to `digits` significant digits, in one of the `decimal` module's rounding modes."""
    rounded = Context(prec=digits, rounding=rounding).create_decimal(repr(float(value))).normalize()
    return f"{rounded:,f}" if rounded == 0 or Decimal("1e-6") <= abs(rounded) < Decimal("1e15") else f"{rounded:e}"


def upper(value: float) -> str:
    """Write an upper bound to three significant digits, rounded up so that it stays true."""
    return _show(value, ROUND_CEILING)


def lower(value: float) -> str:
    """Write a lower bound to three significant digits, rounded down so that it stays true."""
    return _show(value, ROUND_FLOOR)


def about(value: float, digits: int = 3) -> str:
    """Write a number rounded to the nearest at `digits` significant digits."""
    return _show(value, ROUND_HALF_EVEN, digits)


def confidence(delta: float) -> str:
    """Write the opening of a claim that fails with probability `delta`, such as "With 95% confidence"."""
    return f"With {((1 - Decimal(repr(delta))) * 100).normalize():f}% confidence"


def day(time: str | int | None) -> str:
    """Write a time as text, leaving only the date if it is midnight in UTC."""
    return str(time).removesuffix("T00:00:00Z")


def percent_down(share: float) -> str:
    """Write a share as a percentage, rounded down to two significant digits."""
    return f"{_show(100 * share, ROUND_FLOOR, 2)}%"


def percent(share: float) -> str:
    """Write a share that a user gave as a percentage, with all its digits."""
    return f"{(Decimal(repr(share)) * 100).normalize():f}%"


def exact(value: float) -> str:
    """Write a number with all its digits, unrounded."""
    return _show(value, ROUND_HALF_EVEN, 17)
