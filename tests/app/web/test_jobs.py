"""Each job from its file to its result, by keyboard and at a phone's width."""

import io
import json
import os
import re
import subprocess
from typing import get_args

import numpy as np
import onnx
import pandas as pd
import pytest
from selenium.webdriver import Keys

from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import status_of
from ergocert.store import certificates, monitors
from ergocert.store.tables import Monitor
from ergocert.store.webhooks import Event
from tests.app.web.page import key_of
from tests.support import traps
from tests.support.running import UNUSED_HOOK, body_of, eventually
from tests.support.samples import csv, demand, scored, shops, weather

SCRIPT = "<script>alert(1)</script>"
# It counts the plots that are left before any answer can have come.
CHOOSE_ANOTHER_SERIES = """
const [picker] = arguments;
picker.selectedIndex = (picker.selectedIndex + 1) % picker.length;
picker.dispatchEvent(new Event('change', {bubbles: true}));
return picker.closest('section').querySelectorAll('figure, table').length;
"""


def make_linear(page):
    """So that the fit takes a moment."""
    page.choose("Effort", "Quick")
    page.press("The monitor's limit")
    page.fill("Further fields", '{"network": {"depth": 0}}')


def run_shown_command(page):
    page.press("The same from a terminal")
    key = {"ERGOCERT_KEY": key_of(page.api)} if "authorization" in page.api.headers else {}
    command, environment = page.find(".curl", "curl").text, os.environ | {"no_proxy": "127.0.0.1"} | key
    assert not any(secret in page.browser.page_source for secret in key.values())
    done = subprocess.run(["sh", "-c", command], cwd=page.folder, env=environment, capture_output=True, check=True)
    return json.loads(done.stdout)


def test_a_forecast_is_made_saved_moved_on_refitted_and_deleted(page):
    frame = weather(240)[["date", "heat"]].rename(columns={"heat": SCRIPT})
    page.attach(frame[:200], "it's $HOME; [1].csv")
    assert run_shown_command(page)["name"] == "it's $HOME; [1]"
    page.check()
    page.press("Upload")
    dataset = page.arrives("it's $HOME; [1]")
    page.find("#preview figcaption", SCRIPT)
    assert all(fact in page.text("#understood") for fact in ("200 rows", "1 Jan 2020 to 18 Jul 2020", "every day"))
    page.check()

    page.press("Forecast it")
    page.arrives("Forecast it's")
    page.fill("Length of the forecast, in days", 3)
    make_linear(page)
    page.fill("Folds", 1)
    page.fill("Period of the promise", "soon")
    page.press("Check without fitting")
    page.outcome("For “Period of the promise”, give a number of days")
    page.press("Go to “Period of the promise”")
    assert page.has_focus("Period of the promise")
    page.fill("Period of the promise", "2 weeks")
    page.press("Check without fitting")
    page.outcome("in 1 fold.")
    assert page.api.ids("fits", dataset=dataset) == []
    page.check()
    page.press("Fit and forecast")
    fit = page.arrives(f"Forecast of {SCRIPT}")
    page.browser.refresh()
    page.find("#forecast path.band")
    assert page.api.fit(fit)["spec"]["period"] == "P2W"
    assert "From 19 Jul 2020 to 3 Aug 2020, the mean absolute error" in page.text("#overview")
    page.press("Dependence and theory")
    page.find(".theory", "The oracle bound.")
    page.check()

    path = body_of(page.api.get(f"/v1/fits/{fit}/forecast"))["path"]
    value, least, most = map(float, re.search(r"21 Jul 2020\s+(\S+)\s+(\S+) to (\S+)", page.text("#forecast")).groups())
    assert value == pytest.approx(path[2]["value"], abs=0.05)
    assert least <= path[2]["lower"] < path[2]["upper"] <= most
    saved = pd.read_csv(io.BytesIO(page.download("Forecast (CSV)", ".csv")))
    assert saved.upper.tolist() == pytest.approx([one["upper"] for one in path])
    assert onnx.load_from_string(page.download("Model (ONNX)", ".onnx")).graph.input[0].name == "inputs"

    page.fill("Or paste rows", csv(frame[200:203]).decode())
    page.press("Send to the monitor")
    page.outcome("The monitor has now counted")
    assert "From the outcomes up to 21 Jul 2020" in page.text("#forecast")

    page.open(f"datasets/{dataset}", "it's $HOME")
    page.attach(frame[200:])
    page.press("Add the rows")
    page.find("#understood", "240 rows")
    page.open(f"fits/{fit}", "Forecast of")
    page.choose("On which rows", "it's $HOME; [1]: 240 rows")
    page.press("Refit")
    page.find("#switch", "the earlier fit")
    refit = page.arrives("Forecast of")
    assert (page.api.fit(refit)["parent"], "up to 27 Aug 2020" in page.find("#forecast", "up to").text) == (fit, True)

    certificate = page.api.fit(refit)["certificate"]
    page.press("Delete this fit")
    page.press("Delete")
    page.arrives("Fits")
    assert page.api.get(f"/v1/fits/{refit}").status_code == 404
    page.open(f"certificates/{certificate}", "Certificate for")
    page.press("Open the full report")
    page.find("main", "The fit was deleted")

    page.open(f"certificates/{page.api.fit(fit)['certificate']}", "Certificate for")
    page.press("Delete this certificate")
    page.press("Delete")
    page.arrives("Certificates")
    page.open(f"fits/{fit}", "The fit of")
    page.find("main", "Its certificate was deleted")


@pytest.mark.parametrize("page", ["keyed"], indirect=True)
def test_own_predictions_are_judged_against_a_baseline_and_requirements(page):
    dataset = page.api.upload(scored(1600), name="loans")
    page.open(f"datasets/{dataset}/certify", "Certify your predictions in loans")
    page.choose("Column of outcomes", "defaulted")
    page.choose("Column of your predictions", "score")
    page.press("Compare several models")
    page.control("old_score").send_keys(Keys.SPACE)
    page.fill("Threshold for predicting", 0.49)
    page.press("Add a requirement")
    page.type("few errors")
    page.fill("Upper limit, in %", 29)
    page.press("Add a requirement")
    page.choose("It must be", "Better than the baseline")
    page.fill("By at least, in %", 7)
    page.press("Certify")
    page.outcome("To require a model to beat a baseline, choose one.")
    page.press("Go to “Baseline")
    page.type(Keys.DOWN)
    page.fill("The value this long before, in days", 1)
    page.control("From").send_keys("02022010")
    page.press("The monitor's limit")
    page.fill("Labels", "desk=retail")
    page.fill("Further fields", page.control("Further fields").get_attribute("placeholder"))
    page.check()
    page.press("Certify")
    certificate = body_of(page.api.get(f"/v1/certificates/{page.arrives('Certificate for defaulted')}"))

    spec, shown = certificate["spec"], page.text("#overview")
    assert [one.get("at_most") or one["better_than_baseline_by"] for one in spec["requirements"]] == [0.29, 0.07]
    assert spec["threshold"] == 0.49
    assert (spec["baseline"]["lag"], spec["from"][:10], spec["labels"]) == (1, "2010-02-02", {"desk": "retail"})
    assert all(text in shown for text in ("Verdict: passed", "few errors", "Better by at least", "2 Feb 2010 to"))
    assert all(text in page.text() for text in ("Calibration", "Diebold-Mariano"))
    assert re.search(r"1. score.*contender.*2. old_score.*beaten", page.text(".leaderboard"), re.DOTALL)
    page.check()
    jobs = body_of(page.api.get("/v1/jobs"))["items"]
    assert (certificate["id"] in [job["certificate"] for job in jobs]) == ("authorization" not in page.api.headers)
    assert json.loads(page.download("Certificate (JSON)", ".json")) == certificate
    evidence = page.api.get(f"/v1/certificates/{certificate['id']}/evidence?format=csv")
    assert page.download("Evidence (CSV)", ".csv") == evidence.raise_for_status().content
    signature = body_of(page.api.get(f"/v1/certificates/{certificate['id']}/signature"))
    assert json.loads(page.download("Signature", ".json")) == signature
    requested = page.run("return performance.getEntriesByType('resource').map((one) => one.name)")
    assert all(address.startswith(page.home) for address in requested)

    page.browser.back()
    page.arrives("Certify your predictions")
    page.press("The same from a terminal")
    command = page.find(".curl", "curl").text
    assert all(
        part in command for part in ("few errors", '"at_most":0.29', 'by":0.07', '"lag":1', "2010-02-02", "retail")
    )
    page.press("Remove this requirement")
    page.fill("Upper limit", "1e200")
    page.press("Certify")
    assert page.outcome("").startswith("“Requirement 1: Upper limit, in %”: ")
    page.press("Go to “Requirement 1")
    assert page.has_focus("Upper limit")
    page.fill("Upper limit", 29)
    page.control("From").send_keys("01012099")
    page.press("Certify")
    assert "Go to “From”" in page.outcome("“From” and “To” keep no rows")


@pytest.mark.parametrize("page", ["keyless"], indirect=True)
def test_many_series_are_forecast_with_what_is_known_ahead(page):
    frame = shops(3, 80).drop(columns=["region", "guess"]).assign(promo=lambda rows: (rows.index % 5 == 0) * 1)
    frame["day"] = pd.to_datetime(frame.day).dt.strftime("%Y-%m-%d 00:00:00+05:30")
    page.attach(frame.assign(sales=frame.sales * (1 + frame.promo)), "shops.csv")
    page.press("Upload")
    page.outcome("repeated time")
    page.press("Go to “Columns that tell series apart”")
    page.type("shop", Keys.ENTER)
    dataset = page.arrives("shops")
    assert "1 Jan 2024 to 20 Mar 2024" in page.find("#understood", "3 series, told apart by shop").text
    page.browser.back()
    assert (page.value("Columns that tell"), page.value("A file").endswith("shops.csv")) == ("shop", True)
    page.browser.forward()
    page.find("#preview figure")
    assert page.run(CHOOSE_ANOTHER_SERIES, page.control("Series")) == 0
    page.choose("Series", "S2")
    page.find("#preview figure", "20,000")

    page.press("Forecast it")
    page.choose("Column to forecast", "sales")
    page.fill("Length of the forecast", 2)
    page.control("promo").send_keys(Keys.SPACE)
    make_linear(page)
    page.choose("Test it by", "One hold-out")
    page.fill("Quantiles", "10, 90")
    page.press("Add a total")
    page.type("chain")
    page.fill("Sum the first", 3)
    page.choose("Sum over", "All the series")
    page.press("Fit and forecast")
    page.outcome("sums 3 steps")
    page.press("Go to “Totals”")
    assert page.has_focus("Name")
    page.fill("Sum the first", 2)
    page.press("Fit and forecast")
    fit = page.arrives("Forecast of sales")
    page.api.delete(f"/v1/datasets/{dataset}")
    page.browser.refresh()
    page.find("#future")
    page.press("Every series' forecast")
    page.outcome("Nothing was saved, for want of values that are known ahead")
    shop = page.run("return arguments[0].selectedOptions[0].text", page.control("Series"))
    page.fill("promo, 21 Mar 2024", 1)
    page.control("Use these values for every").send_keys(Keys.SPACE)
    page.press("Forecast with these")
    page.find("#forecast figure", "10% to 90%")
    assert all(text in page.text() for text in ("How the quantiles did", "What the model leans on"))
    page.check()

    rows = [{"day": f"2024-03-{day}", "shop": shop, "promo": 1} for day in (21, 22)]
    expected = page.api.post(f"/v1/fits/{fit}/forecast?format=csv&series=shop={shop}", json={"rows": rows})
    assert page.download("This series' forecast", ".csv") == expected.raise_for_status().content
    assert len(pd.read_csv(io.BytesIO(page.download("Each series' errors", ".csv")))) == 3
    saved = pd.read_csv(io.BytesIO(page.download("Every series' forecast", ".csv")))
    assert (saved.value.count(), set(saved.time)) == (6, {f"2024-03-{day}T00:00:00+05:30" for day in (21, 22)})
    assert page.run(CHOOSE_ANOTHER_SERIES, page.control("Series")) == 0

    (file := page.folder / "future.csv").write_bytes(csv(saved[["shop", "time"]].assign(promo=1)))
    page.control("Future values, as a file").send_keys(str(file))
    page.press("Forecast with this file")
    page.until(
        "document.activeElement.querySelector('#forecast path.band') && document.activeElement !== document.body"
    )
    assert pd.read_csv(io.BytesIO(page.download("Every series' f", ".csv"))).equals(saved)

    page.control("Explain the forecast").send_keys(Keys.SPACE)
    page.find("#forecast thead", "Its own past\tpromo")
    page.choose("Show", "The total “chain”")
    total = page.find("#forecast tbody tr", "up to 22 Mar 2024").text.split()[5]
    assert float(total.replace(",", "")) == pytest.approx(saved["mean"].sum(), rel=1e-3)
    assert page.barriers() == []


def test_columns_costs_and_several_targets_are_chosen_with_no_json(keyless):
    page = keyless
    page.open(f"datasets/{page.api.upload(weather(100))}/forecast", "Forecast")
    page.choose("Column to forecast", "heat")
    page.press("Forecast several columns")
    page.run("arguments[0].click()", page.control("wind", "[name='further targets']"))
    page.press("The same from a terminal")
    page.find(".curl", '"target":["heat","wind"]')
    page.press("Check without fitting")
    page.outcome("It would train on")
    page.press("The same from a terminal")

    page.choose("Column to forecast", "rain")
    page.choose("Inputs", "I choose")
    page.fill("heat", "1, 7", "input:not([type=checkbox])")
    page.control("Weekday").send_keys(Keys.SPACE)
    page.choose("Measure of error", "Cost")
    page.fill("Cost of predicting “no” when it is “yes”", 5)
    page.choose("Test it by", "One hold-out")
    page.fill("Latest rows to hold out", 30)
    page.check()
    spec = run_shown_command(page)["spec"]
    page.api.post(f"/v1/fits/{page.api.ids('fits')[0]}/cancel")
    assert (spec["target"], spec["holdout"]) == ("rain", 0.3)
    assert (spec["inputs"], spec["calendar"]) == ({"heat": [1, 7]}, ["weekday"])
    assert spec["metric"]["table"] == {"no": {"no": 0, "yes": 1}, "yes": {"no": 5, "yes": 0}}


def test_a_report_is_shared_and_the_withdrawn_link_is_a_page(page):
    certificate = page.api.certify(page.api.upload(scored(200)), target="defaulted", prediction="score")["id"]
    page.open(f"certificates/{certificate}", "Certificate for")
    page.choose("The link expires after", "A week")
    page.press("Make a link")
    assert page.has_focus("The new link")
    address = page.focused.get_property("value")
    assert address.startswith(f"{page.home}shared/")
    assert certificate in page.api.get(address, headers={"Authorization": ""}).text
    (link,) = body_of(page.api.get(f"/v1/certificates/{certificate}/shares"))["items"]
    assert (pd.Timestamp(link["expires_at"]) - pd.Timestamp(link["created_at"])).round("h") == pd.Timedelta(days=7)
    page.press("Withdraw")
    page.press("Withdraw")
    page.outcome("The link is withdrawn")
    other = body_of(page.api.post(f"/v1/certificates/{certificate}/shares"), 201)
    page.press("Links")
    page.find("tbody tr:first-child", "defaulted")
    page.check()
    page.press(f"Withdraw the link {other['id'][-6:]}")
    page.press("Withdraw")
    page.find("#announcer", "The link is withdrawn")
    # The announcer may still hold its words about the first link.
    eventually(lambda: page.api.get(other["url"]).status_code == 404)
    page.browser.get(address)
    assert page.text("h1") == "This link shows no report"
    page.check()
    page.press("Go to Ergocert")
    page.arrives("How wrong can a forecast")


def test_a_webhook_is_added_with_its_secret_shown_once_and_deleted(keyed):
    page = keyed
    page.press("Webhooks")
    page.fill("Address", "https://elsewhere.invalid/hook")
    page.press("Add the webhook")
    page.outcome("Go to “Address”")
    page.fill("Address", UNUSED_HOOK)
    page.control("A fit failed").send_keys(Keys.SPACE)
    page.press("Add the webhook")
    assert page.has_focus("The new secret")
    assert page.value("The new secret").startswith("whsec_")
    (hook,) = body_of(page.api.get("/v1/webhooks"))["items"]
    assert (hook["url"], set(get_args(Event)) - set(hook["events"])) == (UNUSED_HOOK, {"fit.failed"})
    page.press("Its latest deliveries")
    page.find(".panel", "None in the last 30 days.")
    page.check()
    page.press("Delete this webhook")
    page.press("Delete")
    page.find("main", "None yet.")
    assert (page.api.ids("webhooks"), "whsec_" in page.browser.page_source) == ([], False)


@pytest.mark.parametrize("page", ["keyed"], indirect=True)
def test_monitors_come_worst_first_are_searched_and_have_their_promises_renewed(page, shared):
    frame, site = demand(700), page.folder.name
    dataset = page.api.upload(frame[:400], name="grid")
    fields = {"target": "demand", "prediction": "forecast", "limit": 1.5}
    bad, good = (page.api.certify(dataset, **fields, labels={site: name})["id"] for name in ("north", "south"))
    observations = "/v1/certificates/{}/observations".format
    body_of(page.api.post(observations(good), content=csv(frame[400:])))
    page.open("monitors", "Monitors")
    page.fill("Search", site)
    page.find("#announcer", "2 found.")
    assert re.search(r"south.*within the limit.*limit 1\.5.*north.*no rows yet", page.text("tbody"), re.DOTALL)

    page.type(Keys.TAB)
    body_of(page.api.post(observations(bad), content=csv(frame[400:].assign(demand=frame.demand + 5))))
    page.run("document.dispatchEvent(new Event('visibilitychange'))")
    assert re.search("north.*promise broken", page.find("tbody tr:first-child", "alarm").text, re.DOTALL)
    assert page.focused.get_property("href").endswith(good)
    page.check()

    page.fill("Search", f"{site} north")
    page.find("#announcer", "1 found.")
    page.browser.refresh()
    assert "south" not in page.find("tbody", "north").text
    page.press("demand in grid")
    page.arrives("Certificate for demand")
    assert "Since it was issued: alarm" in page.text("#overview")
    page.check()
    page.press("The rows that were sent")
    page.press("Delete observations")
    page.find("h2", "Delete these observations?")
    page.press("Delete")
    page.outcome("The observations are deleted")
    assert "Not yet monitored" in page.text("#overview")
    page.press("Delete observations")
    page.outcome("There are no observations, so nothing was deleted")

    page.press("Ergocert")
    assert re.search(r"south.*promise held\s+expired.*north.*promise expired", page.find("#attention tbody").text, re.S)
    page.check()
    page.press("Renew the promise for demand in grid")
    renewal = page.arrives("Certificate for demand")
    assert body_of(page.api.get(f"/v1/certificates/{renewal}"))["renews"]["certificate"] == good
    assert "From 30 Jan 2020, 04:00 to" in page.text("#overview")
    page.press("an earlier promise")
    page.find("#overview", "It has been renewed.")

    # Its promise is still to run, so only the silence since its last rows can flag it.
    frame = frame.assign(time=pd.date_range("2200", periods=len(frame), freq="h"))
    quiet = page.api.certify(page.api.upload(frame[:400], name="later"), **fields)["id"]
    body_of(page.api.post(observations(quiet), content=csv(frame[400:410])))
    assert [one["id"] for one in body_of(page.api.get("/v1/monitors?lapsed=false&view=short"))["items"]] == [quiet]
    with shared.database.write() as session:
        team = session.get_one(Monitor, quiet).team
        certificate, monitor = certificates.load(session, team, quiet)
        state = MonitorState.read(monitor.state | {"posts": ["2020-01-01T00:00:00Z"]})
        assert monitors.restate(session, monitor, state, status_of(certificate, state))
    page.press("Ergocert")
    assert "stale: rows have stopped" in page.find("#attention tr", "demand in later").text


def test_events_are_uploaded_and_certified_with_the_wait_for_their_outcomes(keyless):
    page, frame = keyless, scored(300)[["date", "defaulted", "score"]]
    page.attach(frame.assign(date=np.sort(np.random.default_rng(0).choice(frame.date, 300))), "events.csv")
    page.press("How to read the file")
    page.control("The rows are events").send_keys(Keys.SPACE)
    page.press("Upload")
    page.find("#understood", "At irregular times")
    page.press("Certify my own")
    page.choose("Column of outcomes", "defaulted")
    page.choose("Column of your predictions", "score")
    page.fill("Each outcome is known after", "3 days")
    page.choose("Measure of error", "AUC")
    page.press("Certify")
    spec = body_of(page.api.get(f"/v1/certificates/{page.arrives('Certificate for')}"))["spec"]
    assert (spec["known_after"], spec["metric"]["name"]) == ("P3D", "auc")
    assert "events, so its dates are estimates" in page.text("#overview")
    page.check()


def test_the_tab_key_alone_leads_through_a_job_and_a_deletion_asks_first(keyless):
    page, dataset = keyless, keyless.api.upload(scored(200)[["date", "defaulted", "score"]], name="loans")
    page.open(f"datasets/{dataset}", "loans")
    page.type(Keys.TAB, Keys.TAB, Keys.ENTER)
    page.arrives("Certify your predictions")
    page.type(Keys.TAB, Keys.TAB, Keys.DOWN, Keys.TAB, Keys.DOWN, Keys.TAB, Keys.ENTER)
    page.arrives("Certificate for defaulted")
    page.type(Keys.TAB, Keys.ENTER)
    page.arrives("loans")

    page.press("Delete this data set")
    assert (page.focused.text, page.barriers()) == ("Keep it", [])
    page.type(Keys.ESCAPE)
    assert page.has_focus("Delete this data set")
    assert page.api.get(f"/v1/datasets/{dataset}").is_success
    page.type(Keys.ENTER, Keys.TAB, Keys.ENTER)
    page.arrives("Data sets")
    page.open(f"datasets/{dataset}", "There is nothing at this address")


@pytest.mark.parametrize("page", ["keyless"], indirect=True)
def test_predictions_whose_errors_belie_one_step_are_asked_for_their_horizon(page):
    dataset = page.api.upload(traps.no_horizon(np.random.default_rng(0))[0], name="walk")
    page.open(f"datasets/{dataset}/certify", "Certify your predictions in walk")
    page.choose("Column of outcomes", "y")
    page.choose("Column of your predictions", "p")
    page.press("Certify")
    page.outcome("How many steps ahead were these predictions made?")
    page.press("Go to “Made this far ahead")
    page.type("14")
    page.press("Certify")
    assert body_of(page.api.get(f"/v1/certificates/{page.arrives('Certificate for y')}"))["spec"]["horizon"] == 14
