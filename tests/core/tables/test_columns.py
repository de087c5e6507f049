"""Numbers, labels and missing values."""

import pytest

from tests.core.tables.forms import cells, load, refusal


def file(values, separator=";", beside=None):
    other = beside or ["a"] * len(values)
    rows = [(step, f'"{value}"', f'"{beside}"') for step, (value, beside) in enumerate(zip(values, other, strict=True))]
    return "\n".join(separator.join(map(str, row)) for row in [("t", "y", "other"), *rows])


@pytest.mark.parametrize("separator", ";,\t")
@pytest.mark.parametrize(
    ("values", "numbers"),
    [
        (["0,435", "1,234"], [0.435, 1.234]),
        (["0.435", "1.234"], [0.435, 1.234]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1,234,567", "1,234", "12"], [1234567, 1234, 12]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1\u202f234,5", "1 234"], [1234.5, 1234]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["−2.5", "(3.5)", "4.5-", "+1e3"], [-2.5, -3.5, -4.5, 1000]),
        (["1,5E-3", ",5"], [0.0015, 0.5]),
        (["$1,200.50", "-$3", "0"], [1200.5, -3, 0]),
        (["12,5 %", "7 %"], [12.5, 7]),
        (["2.5", "", "NA", "n/a", "#DIV/0!", "None", "?", "."], [2.5, *[None] * 7]),
    ],
)
def test_numbers_as_people_write_them(values, numbers, separator):
    assert cells(load(file(values, separator))[0], "y") == numbers


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
@pytest.mark.parametrize("beside", [None, ["1.5", "2.5"], ["1,000.5", "2,000,000"]])
def test_in_a_semicolon_file_0_435_is_never_435(beside, options):
    if beside and options:
        assert "'other'" in refusal(file(["0,435", "2"], beside=beside), **options)
    else:
        assert cells(load(file(["0,435", "2"], beside=beside), **options)[0], "y") == [0.435, 2]
    assert "'0,435'" in refusal(file(["0,435", "2"]), decimal=".")


def test_a_mark_in_doubt_is_settled_by_the_other_columns_or_else_asked_for():
    assert cells(load(file(["1,234", "5"], beside=["0,5", "1"]))[0], "y") == [1.234, 5]
    table, warnings = load(file(["1.234", "5"], beside=["0,5", "1"]))
    assert (cells(table, "y"), "thousands mark" in warnings) == ([1234, 5], True)
    assert cells(load(file(["1.234", "5.000"], ","))[0], "y") == [1.234, 5]
    for doubtful in (file([cell, "5"], separator) for cell in ("1,234", "1.234") for separator in ";,\t"):
        assert "Set `decimal`" in refusal(doubtful)
    assert [cells(load(file(["1,234"]), decimal=mark)[0], "y") for mark in ".,"] == [[1234], [1.234]]


def test_stored_numbers_may_lie_beside_numbers_stored_as_text():
    for options in ({}, {"decimal": ","}):
        table, _ = load('[{"a": 1.234, "b": "0,5"}, {"a": 2.5, "b": "1.000,5"}]', **options)
        assert (cells(table, "a"), cells(table, "b")) == ([1.234, 2.5], [0.5, 1000.5])
    assert "Set `decimal`" in refusal('[{"a": 1.234, "b": "0,5"}]')
    assert "'1.234'" in refusal('[{"a": 1.234}, {"a": "0,5"}]')


@pytest.mark.parametrize("slip", ["oops", "<0.1", "1,5", "5%", "3 kg", "-", "inf", "1e200", "1.2.3", "１２"])
def test_a_slip_among_numbers_is_named_and_never_makes_them_labels(slip):
    assert f"row 3 has '{slip}'" in refusal(file(["1.5", "2.5", slip, "3.5"]))


def test_a_declared_code_is_missing_however_it_is_written():
    table, _ = load(file(["-200", "-200,0", "1,5", "-", "-9999"]), missing=["-200,-9999", "-"])
    assert cells(table, "y") == [None, None, 1.5, None, None]
    assert cells(load(file(["1.5", "inf"]), missing=["inf"])[0], "y") == [1.5, None]


@pytest.mark.parametrize(
    ("values", "kind", "labels"),
    [
        (["yes", "no", "Yes ", "yes"], "boolean", ["no", "yes"]),
        (["yes", "no", "TRUE", "N", "yes", "no"], "boolean", ["no", "yes"]),
        (["TRUE", "FALSE"], "boolean", ["FALSE", "TRUE"]),
        (["1.0", "0"], "boolean", [0, 1]),
        (["2", "1"] * 10, "category", [1, 2]),
        (["-1", "1"] * 10, "category", [-1, 1]),
        (["wet", "Dry", "WET", "wet", "ｗｅｔ", "wet."], "category", ["Dry", "wet"]),
        (["None", "0", "1-5", "6+"], "category", ["0", "1-5", "6+", "None"]),
        (["1", "2", "3"] * 10, "number", []),
    ],
)
def test_labels(values, kind, labels):
    column = load(file(values))[0].columns["y"]
    assert (column.type, column.label_values()) == (kind, labels)


def test_a_type_can_be_stated():
    assert load(file(["10", "9", "10.0"]), categories=["Y"])[0].columns["y"].label_values() == [9, 10]
    assert load(file(["1", "2"] * 10), numbers=["y"])[0].columns["y"].type == "number"
    mixed = file([*map(str, range(20)), "A1"])
    assert "`categories`" in refusal(mixed)
    assert len(load(mixed, categories=["y,other"])[0].columns["y"].labels) == 21


def test_amounts_in_several_units_are_not_taken_for_labels_in_silence():
    assert "read as labels" in load(file([f"{size} {unit}" for size in range(15) for unit in ("m", "ft")]))[1]
