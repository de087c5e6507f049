"""What goes wrong in use: a second file, a second click, a refusal, a lost connection."""

import pandas as pd
import pytest
from selenium.webdriver import ActionChains, Keys

from tests.support.running import body_of, eventually
from tests.support.samples import csv, scored, weather

# The request arrives, and its answer does not.
LOSE_ONE_ANSWER = """
const sound = fetch;
window.fetch = async (path, options) => {
    const response = await sound(path, options);
    if (options.method !== 'POST') return response;
    window.fetch = sound;
    throw new TypeError('Failed to fetch');
};
"""


@pytest.mark.parametrize("page", ["keyless"], indirect=True)
def test_nothing_of_one_file_reaches_the_next(page):
    days = pd.date_range("2024-01-01", periods=12)
    european = pd.DataFrame({"date": days.strftime("%d/%m/%Y"), "sales": range(12), "guess": range(1, 13)})
    page.attach(pd.concat([european, european.assign(sales=3)]), "european.csv")
    page.press("How to read the file")
    page.choose("Order of dates", "Day first")
    page.choose("Rows that share a time", "Add them up")
    page.choose("A time with no row", "Counts as 0")
    page.fill("Time between rows", "1 day")
    page.press("Upload")
    page.arrives("european")
    assert "Order of dates: Day first; Time between rows: 1 day; Rows that share a time: Add" in page.text()
    assert "A time with no row: Counts as 0" in page.text()
    page.press("Certify my own")
    page.press("The monitor's limit")
    page.fill("Further fields", '{"delta": 0.5}')

    page.press("Ergocert")
    page.attach(european, "another.csv")
    page.press("How to read the file")
    page.choose("Order of dates", "Day first")
    page.attach(european.assign(date=days.strftime("%m/%d/%Y")), "american.csv")
    page.press("Upload")
    assert "Order of dates" in page.outcome("")
    assert page.control("Order of dates").get_attribute("aria-invalid") == "true"
    page.check()
    page.choose("Order of dates", "Month first")
    page.press("Upload")
    upload = body_of(page.api.get(f"/v1/datasets/{page.arrives('american')}"))["upload"]
    assert (upload["day_first"], upload["duplicates"], upload.get("step")) == (False, "refuse", None)
    assert page.find("#certificates .listing", "None yet.")
    page.press("Certify my own")
    page.press("The monitor's limit")
    assert page.control("Further fields").get_property("value") == ""


@pytest.mark.parametrize("page", ["keyed"], indirect=True)
def test_a_double_click_makes_one_fit_whose_progress_is_announced(page):
    dataset = page.api.upload(weather(1500))
    page.open(f"datasets/{dataset}/forecast", "Forecast")
    page.choose("Column to forecast", "heat")
    page.choose("Effort", "Thorough")
    button = page.control("Fit and forecast", "button")
    # A click and two quick presses of Enter, and then a double click's second half.
    page.run("arguments[0].click(); arguments[0].form.requestSubmit(); arguments[0].form.requestSubmit()", button)
    fit = page.arrives("Fitting a model of heat")
    page.run("arguments[0].dispatchEvent(new MouseEvent('click', {detail: 2}))", page.control("Cancel", "button"))
    assert (page.api.ids("fits", dataset=dataset), page.text("dialog")) == ([fit], "")

    page.until("holding('[role=status]', 'Searching for a good model') ?? holding('[role=status]', 'Fitting the')")
    assert not any(character.isdigit() for character in page.text(".panel"))
    page.check()
    page.press("Cancel")
    page.press("Cancel the fit")
    page.arrives("Cancelled: the fit of heat")


def test_a_lost_answer_is_called_so_and_trying_again_makes_nothing_twice(page):
    dataset = page.api.upload(scored(200))
    page.open(f"datasets/{dataset}/certify", "Certify")
    page.choose("Column of outcomes", "defaulted")
    page.choose("Column of your predictions", "score")
    page.run(LOSE_ONE_ANSWER)
    page.press("Certify")
    page.outcome("The service cannot be reached")
    ActionChains(page.browser).double_click(page.control("Certify", "button")).perform()
    assert [page.arrives("Certificate for")] == page.api.ids("certificates", dataset=dataset)

    with page.offline():
        page.press("Fits")
        page.find(".listing", "This list may be out of date. The service cannot be reached")
        page.open(f"datasets/{dataset}", "This could not be shown")
    page.press("Try again")
    page.find("#understood", "200 rows")


def test_a_late_answer_does_not_take_over_the_next_view(keyless):
    page = keyless
    page.attach(csv(weather(50)), "late.csv")
    page.run("const sound = fetch; window.fetch = (...given) => (window.answer = sound(...given))")
    page.run("document.querySelector('#upload').requestSubmit(); window.late = answer; location.hash = '#/fits'")
    page.browser.execute_async_script("late.then(() => setTimeout(arguments[0]))")
    eventually(lambda: page.api.ids("datasets", name="late"))
    assert page.arrives("Fits") == "fits"
    page.type(Keys.TAB)
    assert page.has_focus("Search")
