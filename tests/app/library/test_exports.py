"""Forecasts from files as planners export them."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest

import ergocert
from tests.core.tables.forms import EXPORTS

QUICK = {"steps": 3, "effort": "quick", "holdout": 0.2}


def path_of_a(name, **spec):
    frame = ergocert.forecast(EXPORTS / f"{name}.csv", "y", **QUICK, **spec)
    return frame[frame.unique_id == "a"].value.tolist()


def test_a_series_that_has_ended_is_skipped():
    frame = pd.read_csv(EXPORTS / "ended-series.csv")
    fitted = ergocert.fit(frame, "y", **QUICK)
    answer = fitted.forecast(frame)
    assert [(one["series"], one["reason"][:30]) for one in answer["skipped"]] == [
        ({"unique_id": "c"}, "It ends early, at 30 Mar 2024,")
    ]
    assert [one["value"] is None for one in answer["path"]] == [False] * 6 + [True] * 3
    assert fitted.path(frame).value.isna().tolist() == [False] * 6 + [True] * 3
    late = frame[(frame.unique_id == "a") | ((frame.unique_id == "b") & (frame.ds < frame.ds.max()))]
    assert fitted.forecast(late)["skipped"] == []


def test_future_inputs_are_asked_about():
    with pytest.raises(ergocert.InputError, match=r"future values of 'promo'.*`known_ahead`"):
        path_of_a("future-undeclared")
    assert path_of_a("future-undeclared", known_ahead=["promo"]) == pytest.approx([100, 150, 100], rel=0.06)
    declined = ergocert.fit(EXPORTS / "future-undeclared.csv", "y", known_ahead=[], **QUICK)
    assert "future values of 'promo', which are not used" in " ".join(declined.certificate.warnings)


def test_a_future_label_that_the_past_never_had_is_named():
    with pytest.raises(ergocert.InputError, match="'promo' is 'clearance' at 2024-07-20"):
        path_of_a("future-new-label", known_ahead=["promo"])


def test_an_event_column_that_is_filled_only_in_the_future_is_named():
    frame = pd.read_csv(EXPORTS / "event-blank.csv")
    with pytest.raises(ergocert.InputError, match="'promo' is empty in every past row"):
        ergocert.forecast(frame.assign(promo=frame.promo.where(frame.y.isna())), "y", 3, known_ahead=["promo"])


@pytest.mark.parametrize("mark", ["Sale", 0.25])
def test_an_empty_event_column_means_an_ordinary_day(mark):
    frame = pd.read_csv(EXPORTS / "event-blank.csv")
    frame["promo"] = frame.promo.map({"Sale": mark})
    fitted = ergocert.fit(frame, "y", known_ahead=["promo"], **QUICK)
    past, future = frame[frame.y.notna()], frame[frame.y.isna()]
    assert fitted.path(past, future=future).value[:3].tolist() == pytest.approx([100, 150, 100], rel=0.06)
    with pytest.raises(ergocert.InputError, match="'Clearance'"):
        fitted.path(past, future=future.assign(promo="Clearance"))


def test_a_terminal_that_shows_only_ascii():
    command = [sys.executable, "-m", "ergocert.app", "certify", EXPORTS / "ascii-locale.csv", "--json"]
    flags = ["--target", "y", "--prediction", "ETS", "--metric", "mae"]
    shown = subprocess.run(
        [*command, *flags], env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True, check=True
    )
    certificate = json.loads(shown.stdout.decode("ascii"))
    assert certificate["scores"]["holdout"]["external"]["mae"] == 2.5
    assert "Boë Fîsé-Naçrîté" in [one["series"]["unique_id"] for one in certificate["series"]]
