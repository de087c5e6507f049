"""Default inputs, and the warnings for what spoils a certificate."""

import numpy as np
import pytest

from ergocert.core.limits import Limits
from ergocert.core.preparation.fit import prepare
from tests.support.samples import certify, read, scored, spec, weather

FRAME = weather(600)


def prepared(frame, **fields):
    return prepare(read(frame), spec(**{"target": "heat"} | fields), Limits())


def warned(frame, **fields):
    return " ".join(prepared(frame, **fields).warnings)


def test_an_honest_table_gets_no_warning():
    assert warned(FRAME) == warned(FRAME, target="rain", inputs={"heat": [0], "wind": [0]}) == ""


@pytest.mark.parametrize(
    ("target", "leak", "lag"),
    [
        ("heat", 1.8 * FRAME.heat + 32, 0),
        ("heat", np.exp(FRAME.heat / 5), 0),
        ("heat", FRAME.heat.shift(-1), 1),
        ("rain", (FRAME.rain == "yes") * FRAME.wind, 0),
        ("rain", FRAME.rain.map({"yes": "wet", "no": "dry"}), 0),
    ],
)
def test_an_input_that_gives_the_target_away(target, leak, lag):
    found = warned(FRAME.assign(leak=leak), target=target, inputs={"leak": [lag], "wind": [0]})
    assert found.startswith(f"'leak' at lag {lag} gives the target '{target}' away")


def test_inputs_that_add_up_to_the_target():
    frame = FRAME.assign(rest=FRAME.heat - 3 * FRAME.wind, other=FRAME.wind[::-1].to_numpy())
    found = warned(frame, inputs={"wind": [0], "other": [0], "rest": [0]})
    assert "Together, 'wind' and 'rest' at lag 0 give" in found


def test_a_shared_trend_gives_nothing_away():
    assert warned(FRAME.assign(heat=FRAME.heat.cumsum(), age=range(600)), inputs={"age": [0]}) == ""


@pytest.mark.parametrize("code", [-999, -1, 9999, 250])
def test_a_code_for_missing_is_named_and_changes_nothing(code):
    frame = FRAME.assign(wind=(FRAME.wind + 5).mask(FRAME.index % 50 == 7, code))
    found = prepared(frame)
    assert f"{code} comes again and again in 'wind'" in " ".join(found.warnings)
    assert (len(found), found.spec.inputs) == (len(prepared(FRAME)), prepared(FRAME).spec.inputs)


def test_a_floor_or_a_ceiling_is_no_code():
    assert warned(FRAME.assign(wind=(FRAME.wind - 5).clip(0, 1.5), count=(FRAME.wind * 2).round() - 5)) == ""


def test_many_rows_lost_to_gaps():
    found = warned(FRAME[FRAME.index % 10 != 9], inputs={"heat": [1, 2]})
    assert "Only 420 of the table's 540 rows" in found
    assert "for 118, a lag falls in a gap in time" in found


def test_a_class_missing_from_the_held_out_rows():
    frame = FRAME.assign(rain=FRAME.rain.where(FRAME.index < 450, "no"))
    assert "The class 'yes' of 'rain' is missing from the held-out rows" in warned(frame, target="rain")
    assert warned(frame, target="rain", holdout=0) == ""


def test_an_outside_model_is_warned_too():
    frame = scored(400)
    frame.loc[200:, "defaulted"] = 0
    found = certify(read(frame), target="Defaulted", prediction="SCORE", **{"from": frame.date[200]})
    assert "The class '1' of 'defaulted' is missing" in " ".join(found.warnings)
    frame = FRAME.assign(heat=FRAME.heat.mask(FRAME.index % 50 == 7, -999))
    assert "-999 comes again" in " ".join(certify(read(frame), target="heat", prediction="wind").warnings)


def test_a_constant_input_is_dropped_with_a_warning():
    found = prepared(FRAME.assign(level=7), inputs={"heat": [1], "level": [1]})
    assert found.ignored_inputs.tolist() == [False, True]
    assert "'level' at lag 1 is constant" in found.warnings[0]


def test_columns_that_each_lack_little_do_not_together_lose_much():
    holes = {f"x{number}": FRAME.wind.mask(FRAME.index % 12 == number) for number in range(6)}
    found = prepared(FRAME.assign(**holes))
    assert {one.column for one in found.encoding.inputs} > set(holes)
    assert len(found) >= 0.98 * 600


def test_gaps_in_time_lose_no_row_by_default():
    assert len(prepared(FRAME[FRAME.index % 8 != 7])) >= 0.98 * 525


def test_categories_and_the_calendar_are_inputs():
    frame = FRAME.assign(sky=np.resize(["sun", "fog", "snow"], 600))
    found = prepared(frame, inputs={"sky": [1]}, calendar=["weekday"])
    assert [item.label for item in found.encoding.inputs[:4]] == ["fog", "snow", "sun", "monday"]
    # The first row is Thursday 2 January 2020, after a day of sun.
    assert found.inputs[0].tolist() == [0, 0, 1, 0, 0, 0, 1, 0, 0, 0]


def test_a_spec_may_name_columns_in_any_case():
    found = prepared(FRAME, target=" HEAT", inputs={"Wind": [1]}, ranges={"Heat": [-50, 80]}, by="RAIN").spec
    assert (found.target, found.inputs, list(found.ranges), found.by) == ("heat", {"wind": [1]}, ["heat"], "rain")
