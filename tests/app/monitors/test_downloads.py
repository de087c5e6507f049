"""What Ergocert writes as CSV stays text in a spreadsheet, is on the data's own clock, and reads back the same."""

import csv as csv_module
import io
import re

import pandas as pd
import pytest

from tests.support.running import body_of
from tests.support.samples import csv, weather

DAYS = weather(130).rename(columns={"wind": "guess"})[["date", "heat", "guess"]].round(3)
DATES = pd.to_datetime(DAYS.date)


def of_series(*names):
    return pd.concat([DAYS.assign(site=name) for name in names]).sort_values("date", kind="stable")


def european(frame):
    return frame.to_csv(index=False, sep=";", decimal=",").encode("cp1252")


CASES = {
    "formulas": (of_series("-north", "=1+1", "south"), csv, {"series_by": "site"}),
    "apostrophes of their own": (of_series("-north", "'-north", "'tis"), csv, {"series_by": "site"}),
    "an offset, and a formula for a name": (
        DAYS.assign(date=DAYS.date + " 00:00:00+05:30").rename(columns={"guess": "+guess"}),
        csv,
        {},
    ),
    "decimal commas": (
        of_series("Köln", "Bonn"),
        european,
        {"series_by": "site", "separator": ";", "encoding": "cp1252"},
    ),
    "a date in parts": (
        DAYS.drop(columns="date").assign(year=DATES.dt.year, month=DATES.dt.month, day=DATES.dt.day),
        csv,
        {"time": "year,month,day"},
    ),
    "no time": (DAYS.drop(columns="date"), csv, {"time": "none"}),
}


@pytest.mark.parametrize("name", CASES)
def test_downloaded_observations_read_back_the_same(shared, name):
    client, (frame, write, options) = shared.team(), CASES[name]
    dataset = client.upload(write(frame[frame.index < 120]), **options)
    prediction = next(column for column in frame if "guess" in column)
    certificate = client.certify(dataset, target="heat", prediction=prediction, horizon=1)
    path = f"/v1/certificates/{certificate['id']}/observations"
    counted = body_of(client.post(path, content=write(frame[frame.index >= 120])))["rows"]
    before, file = body_of(client.get(path)), client.get(f"{path}?format=csv").content
    assert len(before["items"]) == (frame.index >= 120).sum()
    assert not any(
        cell.startswith(("=", "+", "-n")) for row in csv_module.reader(io.StringIO(file.decode())) for cell in row
    )

    assert body_of(client.post(path, content=file))["rows"] == counted
    assert body_of(client.get(path)) == before
    client.delete(path)
    body_of(client.post(path, content=file))
    assert body_of(client.get(path)) == before
    if "site" in frame:
        series = body_of(client.get(f"/v1/datasets/{client.upload(file, series_by='site')}/series"))["items"]
        assert {one["series"]["site"] for one in series} == set(frame.site)


def test_days_with_an_offset_keep_their_dates_in_the_report_and_the_files(shared):
    client, frame = shared.team(), DAYS.assign(date=DAYS.date + " 00:00:00+05:30")
    fit = client.finished(client.submit(client.upload(frame[:120]), target="heat", network={"depth": 0}))
    assert f"{DAYS.date[120]}T00:00:00+05:30," in client.get(f"/v1/fits/{fit['id']}/forecast?format=csv").text
    path = f"/v1/certificates/{fit['certificate']}"
    body_of(client.post(f"{path}/observations", content=csv(frame[120:])))
    assert f"{DAYS.date[120]}T00:00:00+05:30," in client.get(f"{path}/observations?format=csv").text
    report = client.get(f"{path}/report").raise_for_status().text
    assert "10 May 2020" in report
    for text in (report, body_of(client.get(path))["summary"], body_of(client.get(f"{path}/monitor"))["statement"]):
        assert re.findall(r"(?<!&#34;.{11})18:30", text) == []  # a time in quoted JSON is in UTC
