"""Reports as they are laid out: wide, on a phone and on paper."""

import pytest

import ergocert
from tests.app.report.cases import CASES, case
from tests.app.web.page import PAPER, PHONE, WIDE
from tests.support.samples import weather


@pytest.mark.parametrize("name", CASES)
def test_a_report_stands_alone_and_no_figure_is_cut_off_or_covered(tab, name):
    (file := tab.folder / "report.html").write_text(case(name)[1], encoding="utf-8")
    tab.browser.get(file.as_uri())
    assert tab.run("return [document.scripts.length, performance.getEntriesByType('resource').length]") == [0, 0]
    for width, media in ((PAPER, "print"), (PHONE, "screen"), (WIDE, "screen")):
        tab.resize(width, media)
        assert tab.misplaced_text() == [], width
    assert tab.run("return document.querySelector('.promise').getBoundingClientRect().bottom <= innerHeight")
    # The others have no part that these lack.
    if name in ("passed", "panel", "alarm", "exceptions", "candidates"):
        assert tab.barriers() == []


def test_long_names_and_numbers_leave_every_label_of_a_fit_readable_on_a_small_phone(tab):
    name, frame = "electricity_demand_in_megawatt_hours", weather(600)
    frame = frame[["date"]].assign(
        **{name: 1_234_567 + 50 * frame.heat, "speed_of_the_wind_at_the_north_gate": frame.wind}
    )
    ergocert.fit(frame, name, estimator="erm", network={"depth": 0}, report=(file := tab.folder / "report.html"))
    tab.browser.get(file.as_uri())
    tab.resize(320)
    assert tab.misplaced_text() == []
    parts = "[...document.querySelectorAll('.network :is(span, bdi)')]"
    assert tab.run(f"return {parts}.length") > 2
    assert not tab.run(f"return {parts}.some((one) => one.scrollHeight > one.clientHeight + 1)")
    assert tab.run("return document.querySelectorAll('.plot text[y=\"100%\"]').length") > 4


def test_text_that_is_cut_off_or_covered_and_a_barrier_are_seen(tab):
    figures = '<p style="margin-left: 99%">1,000</p><p>2,000<span style="margin-left: -2em">−3,000</span></p><input>'
    (file := tab.folder / "broken.html").write_text(f'<meta charset="utf-8">{figures}', encoding="utf-8")
    tab.browser.get(file.as_uri())
    assert tab.misplaced_text() == ["1,000", "2,000", "−3,000"]
    assert "label" in dict(tab.barriers())


def test_the_reference_needs_no_other_host(keyless):
    keyless.press("API")
    route = keyless.find(".opblock-post:has([data-path='/v1/datasets']) .opblock-summary-control")
    # One group of routes is like another, and all of them take axe-core long.
    groups = "document.querySelectorAll('.opblock-tag-section')"
    keyless.run(f"for (const group of {groups}) if (!group.contains(arguments[0])) group.remove()", route)
    assert keyless.barriers() == []
    route.send_keys("\n")
    keyless.find(".opblock-description", "curl http://localhost:8000/v1/datasets")
    requested = keyless.run("return performance.getEntriesByType('resource').map((one) => one.name)")
    assert requested
    assert all(address.startswith(keyless.home) for address in requested)
