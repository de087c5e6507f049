"""Any table in any form reads back the same, and any bytes give a table or a message."""

import json
from contextlib import suppress

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from ergocert.core.errors import InputError
from ergocert.core.tables.description import describe_table
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import fold
from tests.core.tables.forms import FORMS, contents, load, written
from tests.core.tables.test_formats import FRAME

STEPS = {"min": "PT1M", "h": "PT1H", "D": "P1D", "7D": "P7D"}
# No x is in any spelling of a missing value, a truth, a month or a unit.
WORDS = st.text(st.sampled_from("ab Zé漢,;|\"'-1"), max_size=5).map(lambda text: " ".join(f"x{text}x".split()))
# A workbook keeps 15 digits.
NUMBERS = st.floats(-1e15, 1e15, allow_subnormal=False).map(lambda value: float(f"{value:.15g}"))
FRACTIONS = st.integers(-(10**6), 10**6).map(lambda whole: whole / 1000)


@st.composite
def tables(draw):
    """A frame, and what it holds."""
    frequency, ticks = draw(st.sampled_from(list(STEPS))), [0, 1, 2, 3, *draw(st.sets(st.integers(4, 6), max_size=2))]
    start = pd.Timestamp(draw(st.datetimes(pd.Timestamp("1950"), pd.Timestamp("2100")))).floor("min")
    times, columns = pd.date_range(start, periods=7, freq=frequency)[sorted(ticks)], {}
    for name in draw(st.lists(WORDS, min_size=1, max_size=4, unique=True)):
        labels = st.sampled_from(draw(st.lists(WORDS, min_size=1, max_size=3, unique_by=fold)))
        kind = draw(st.sampled_from([NUMBERS, FRACTIONS, st.integers(2, 10**9), labels]))
        columns[name] = draw(st.lists(st.none() | kind, min_size=len(times), max_size=len(times)))
    frame = pd.DataFrame({"date": times} | {name: pd.Series(values) for name, values in columns.items()})
    return frame, (list(times.strftime("%Y-%m-%dT%H:%M:%SZ")), STEPS[frequency], columns)


def as_numbers(columns):
    """A column of nothing but 0 and 1 has them as labels."""
    return {name: [int(cell) if cell in ("0", "1") else cell for cell in cells] for name, cells in columns.items()}


@settings(max_examples=100)
@given(tables(), st.sampled_from(list(FORMS)), st.booleans())
def test_any_table_in_any_form_reads_back_the_same(table, form, packed):
    frame, expected = table
    data, options = written(frame, form, packed)
    times, step, columns = contents(load(data, **options)[0])
    assert (times, step, as_numbers(columns)) == expected


def read_as_the_service_does(data, **options):
    """Anything but an InputError would be a 500, and so would a text that a database cannot store."""
    with suppress(InputError):
        table, warnings = load(data, **options)
        shown = json.dumps([describe_table(table).to_dict(), warnings], allow_nan=False, ensure_ascii=False).encode()
        assert b"\\u0000" not in shown.replace(b"\\\\", b"")
        assert contents(Table.from_parquet(table.to_parquet())) == contents(table)


PIECES = [*',,,;\t|"\n\n\n\r -:./[]{}', "t", "date", "year", "month", "y", "NA", "0", "1", "12", "1,5", "1e999", "é"]
PIECES += ["2024-01-31", "9999-12-31", "13/01/24", "10:00", "Z", "Q1", "Jan", "1700000000", "9" * 20, "Total", "%"]
CELLS = st.lists(st.sampled_from(PIECES), max_size=2).map("".join)
GRIDS = st.integers(1, 3).flatmap(lambda width: st.lists(st.lists(CELLS, min_size=width, max_size=width), max_size=5))
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "time": st.sampled_from(["t", "t,y", "t,y,z", "none", "column_1"]),
        "timezone": st.just("America/Sao_Paulo"),
        "duplicates": st.just("mean"),
        "decimal": st.just(","),
        "header_row": st.integers(0, 2),
        "categories": st.just(["y"]),
    },
)


@settings(max_examples=100)
@given(st.binary() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join), OPTIONS)
def test_arbitrary_bytes_give_a_table_or_a_message(data, options):
    read_as_the_service_does(data, **options)


@settings(max_examples=100)
@given(GRIDS, OPTIONS)
def test_arbitrary_cells_give_a_table_or_a_message(rows, options):
    read_as_the_service_does(json.dumps([dict(zip("tyz", row, strict=False)) for row in rows]), **options)


FILES = [written(FRAME, form)[0] for form in ("csv", "R with spaces", "xlsx", "parquet", "json", "wrapped json")]


@settings(max_examples=80)
@given(st.sampled_from(FILES), st.floats(0, 1), st.binary(max_size=3), st.integers(0, 3))
def test_a_damaged_file_gives_a_table_or_a_message(data, where, patch, cut):
    place = int(where * len(data))
    read_as_the_service_does(data[:place] + patch + data[place + cut :])
