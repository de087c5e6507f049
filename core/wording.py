"""Write numbers, times and the names of fields as sentences show them."""

import re
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

# A backtick in a user's text has a backslash before it, from `quote`.
_MARKUP = re.compile(r"(?<!\\)`")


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


def number(value: float) -> str:
    """Write a count or a setting, such as a cap: a whole number in full, and any other to six significant digits."""
    return exact(value) if float(value).is_integer() else about(value, 6)


def counted(count: float, noun: str) -> str:
    """Write a count with its noun in the singular or the plural, such as "1 row" or "1,000 rows"."""
    return f"{number(count)} {noun}{'s' * (count != 1)}"


def counted_are(count: int, noun: str) -> str:
    """Write a count and its noun with the verb that agrees, such as "1 row is" or "2 rows are"."""
    return f"{counted(count, noun)} {'is' if count == 1 else 'are'}"


def confidence(delta: float) -> str:
    """Write the opening of a claim that fails with probability `delta`, such as "With 95% confidence"."""
    return f"With {((1 - Decimal(repr(delta))) * 100).normalize():f}% confidence"


def percent_down(share: float) -> str:
    """Write a share as a percentage, rounded down to two significant digits."""
    return f"{_show(100 * share, ROUND_FLOOR, 2)}%"


def percent(share: float) -> str:
    """Write a share that a user gave as a percentage, with all its digits."""
    return f"{(Decimal(repr(share)) * 100).normalize():f}%"


def exact(value: float) -> str:
    """Write a number with all its digits, unrounded."""
    return _show(value, ROUND_HALF_EVEN, 17)


def fields_named(sentence: str) -> str:
    """Show each field that a sentence marks with backticks as words in quotation marks, such as “known ahead”."""
    parts = _MARKUP.split(sentence)
    return "".join(
        f"“{part.replace('_', ' ')}”" if place % 2 else part.replace("\\`", "`") for place, part in enumerate(parts)
    )
