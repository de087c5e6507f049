"""Stored sentences, set for people. They were written for programmers, and those of a certificate never change."""

import re
from decimal import Decimal

from ergocert.app.report.dates import Dates
from ergocert.app.report.figures import typeset
from ergocert.core import wording
from ergocert.core.tables.time.stated import parse_step

# The first alternative is a user's text, as `quote` gives it, which stays as it is.
_RAW = re.compile(
    r"""(?P<quoted>(?<![\w`])(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w))
    |`(?P<field>[^`]+)`
    |(?P<time>\b\d{4}-\d\d-\d\dT[\d:.]+Z)
    |(?P<date>\b\d{4}-\d\d-\d\d\b)
    |(?P<duration>\bP(?:\d+[YMWD]|T\d+[HMS])\b)
    |(?P<exponent>\b\d(?:\.\d+)?e[+-]\d+\b)
    |(?<![\d.,])(?P<steps>\d[\d,]{0,12})\ steps?\b
    |(?<![\d.,])1\ (?P<one>(?:past\ |held-out\ |training\ |such\ )*(?:row|path|origin))s\b
    |(?P<pilot>\bpilot\b)""",
    re.VERBOSE,
)


def plain(text: str, dates: Dates) -> str:
    def set_for_people(found: re.Match[str]) -> str:
        raw = found[kind := str(found.lastgroup)]
        match kind:
            case "field":
                return "“" + raw.replace("_", " ").replace('"', "") + "”"
            case "time":
                return dates.when(raw)
            case "date":
                # A time lost its ending because it was midnight in UTC.
                return dates.when(f"{raw}T00:00:00Z")
            case "duration":
                return Dates(parse_step(raw)).span(1)
            case "exponent":
                return typeset(wording.exact(float(Decimal(raw))))
            case "steps":
                return dates.span(int(raw.replace(",", "")))
            case "one":
                return f"1 {raw}"
            case "pilot":
                return "trial search"
        return raw

    def safely(found: re.Match[str]) -> str:
        try:
            return set_for_people(found)
        except (ValueError, OverflowError):
            return found[0]

    return _RAW.sub(safely, text)
