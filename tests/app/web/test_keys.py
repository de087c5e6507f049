"""Signing in and out, on Postgres."""

import re

from sqlalchemy import select

from ergocert.store import keys
from ergocert.store.tables import Key
from tests.app.web.page import key_of
from tests.support.running import detail_of
from tests.support.samples import scored, weather

HTML = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}


def test_a_wrong_key_a_lost_connection_and_a_pasted_key_are_told_apart(tab, shared):
    tab.visit(f"http://127.0.0.1:{shared.port}/", shared.team("<b>Risk</b>"))
    tab.fill("Your team's key", "ergo_0")
    tab.press("Sign in")
    tab.outcome("This key was not accepted")
    tab.check()
    tab.fill("Your team's key", f"\ufeff {key_of(tab.api)}\u200b\xa0")
    with tab.offline():
        tab.press("Sign in")
        tab.outcome("The service cannot be reached")
    tab.press("Sign in")
    tab.find("#team", "Team <b>Risk</b>")


def test_nothing_of_one_team_stays_for_the_next(keyed, shared):
    page, dataset = keyed, keyed.api.upload(weather(20), name="secret plans")
    page.open(f"datasets/{dataset}", "secret plans")
    page.press("Sign out")
    page.control("Your team's key")
    assert "secret plans" not in page.browser.page_source
    assert page.run("return sessionStorage.length + localStorage.length") == 0

    page.sign_in(theirs := shared.team("next team"), "next team")
    page.browser.back()
    page.open(f"datasets/{dataset}", "There is nothing at this address")
    assert "secret plans" not in page.browser.page_source

    with shared.database.write() as session:
        keys.revoke(session, session.scalar(select(Key.id).where(Key.sha256 == keys.digest(key_of(theirs)))))
    page.press("Fits")
    page.find("main", "Your key is no longer accepted.")
    assert page.text("#team") == ""


def test_a_report_opens_in_a_new_tab_and_signing_out_there_signs_out_here(keyed):
    page, first = keyed, keyed.browser.current_window_handle
    certificate = page.api.certify(page.api.upload(scored(200)), target="defaulted", prediction="score")["id"]
    page.browser.switch_to.new_window("tab")
    try:
        page.browser.get(f"{page.home}v1/certificates/{certificate}/report")
        assert page.text("h1") == "Sign in to see this"
        page.press("Open it in Ergocert")
        page.find(".record", certificate)
        page.check()
        page.press("Sign out")
        page.control("Your team's key")
    finally:
        page.browser.close()
        page.browser.switch_to.window(first)
    page.control("Your team's key")


def test_a_tab_that_was_elsewhere_does_not_undo_signing_out(keyed):
    page, first = keyed, keyed.browser.current_window_handle
    page.browser.switch_to.new_window("tab")
    second = page.browser.current_window_handle
    try:
        page.browser.get(page.home)
        page.arrives("How wrong can a forecast")
        page.browser.get(f"{page.home}healthz")
        page.browser.switch_to.window(first)
        page.press("Sign out")
        page.browser.switch_to.window(second)
        page.browser.get(page.home)
        page.control("Your team's key")
        assert page.run("return sessionStorage.length") == 0
        page.sign_in(page.api, "")
    finally:
        page.browser.switch_to.window(second)
        page.browser.close()
        page.browser.switch_to.window(first)
    page.arrives("How wrong can a forecast")


def test_a_read_only_key_is_offered_nothing_that_it_cannot_do(tab, shared):
    ours = shared.team("readers")
    certificate = ours.certify(dataset := ours.upload(scored(200)), target="defaulted", prediction="score")["id"]
    with shared.database.write() as session:
        reader = shared.client_with(keys.add(session, "readers", read_only=True)[1])
    tab.visit(f"http://127.0.0.1:{shared.port}/", reader)
    tab.sign_in(reader, "readers, read-only")
    assert "Start with a file" not in tab.text()
    for address, heading in ((f"datasets/{dataset}", "A data set"), (f"certificates/{certificate}", "Certificate for")):
        tab.open(address, heading)
        assert not re.search("Delete|Make a link|Send to the monitor|Add the rows|Forecast it", tab.text())
    assert "Report (HTML)" in tab.text()
    tab.open("datasets", "Data sets")
    tab.find("main", "of the 1 MB that it may store")


def test_whatever_a_person_opens_is_a_page_and_a_program_still_gets_json(shared):
    ours = shared.team()
    for client, path, status, title in (
        (shared.client, "/v1/fits", 401, "Sign in to see this"),
        (shared.client, "/<script>", 401, "There is nothing at this address"),
        (shared.client, "/shared/cut-short", 404, "This link shows no report"),
        (ours, "/v1/certificates/cert_0/report", 404, "There is nothing at this address"),
        (ours, "/v1/dependence", 405, "There is no page at this address"),
        (ours, "/v1/fits?<script>=1", 422, "This could not be shown"),
    ):
        page = client.get(path, headers=HTML)
        assert (page.status_code, page.headers["content-type"]) == (status, "text/html; charset=utf-8")
        assert (f"<h1>{title}</h1>" in page.text, "<script>" in page.text) == (True, False)
        assert "x-request-id" in page.headers
        detail_of(client.get(path), status)
    assert ours.get("/v1/team", headers=HTML).json()["keys_in_use"]
