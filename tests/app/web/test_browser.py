"""The pages in Chromium. An alert that opened would fail the next command."""

import json
import os
import subprocess

from selenium.webdriver.support.select import Select

from tests.support.running import eventually, running
from tests.support.samples import csv, scored, weather

SCRIPT, TEX, FORMULA = "<script>alert(1)</script>", "$x^$", "=1+1"


def shown(browser, selector):
    visible = "return [...document.querySelectorAll(arguments[0])].find(one => one.checkVisibility())"
    return eventually(lambda: browser.execute_script(visible, selector))


def open_report(browser):
    """The text of the tab that opens."""
    home = browser.current_window_handle
    shown(browser, "#answer a").click()
    browser.switch_to.window(eventually(lambda: set(browser.window_handles) - {home}).pop())
    assert shown(browser, ".tiles").value_of_css_property("display") == "flex"
    browser.set_window_size(380, 800)
    facts = "[document.scripts.length, performance.getEntriesByType('resource').length, document.body.scrollWidth]"
    scripts, requests, width = browser.execute_script(f"return {facts}")
    assert (scripts, requests) == (0, 0)
    assert width <= browser.execute_script("return innerWidth")
    text = shown(browser, "body").text
    browser.close()
    browser.switch_to.window(home)
    return text


def run_shown_command(browser, selector, folder, **variables):
    command, environment = shown(browser, selector).text, os.environ | {"no_proxy": "127.0.0.1"} | variables
    done = subprocess.run(["sh", "-c", command], cwd=folder, env=environment, capture_output=True, check=True)
    return json.loads(done.stdout)


def test_from_upload_to_report_with_names_that_stay_text(service, browser, tmp_path):
    frame = weather(600).rename(columns={"heat": SCRIPT, "wind": TEX, "rain": FORMULA})
    (file := tmp_path / "it's $HOME; [1].csv").write_bytes(csv(frame.assign(again=frame.date)))
    browser.get(str(service.client.base_url))
    eventually(lambda: browser.find_elements("name", "time"))
    shown(browser, "[name=file]").send_keys(str(file))
    shown(browser, "#upload button").click()
    assert "Set `time`" in shown(browser, "#upload .notice").text
    shown(browser, ".asked [name=time]").send_keys("date")
    shown(browser, "#upload button").click()
    assert "600 rows" in shown(browser, "#extent").text
    assert all(name in shown(browser, "#columns").text for name in (SCRIPT, TEX, FORMULA))
    again = run_shown_command(browser, "#upload-curl", tmp_path)
    assert (again["name"], again["rows"]) == (file.stem, 600)

    Select(shown(browser, "[name=target]")).select_by_index(1)
    Select(shown(browser, "[name=effort]")).select_by_index(0)
    further = {"network": {"width": 4}, "inputs": {SCRIPT: [1], TEX: [1], FORMULA: [1]}}
    shown(browser, "#ask summary").click()
    shown(browser, "[name=more]").send_keys(json.dumps(further))
    shown(browser, "#ask button").click()
    assert shown(browser, "progress").get_property("value") < 1
    report = open_report(browser)
    assert all(text in report for text in (f"for {SCRIPT}", f"{TEX}\n1 step earlier", FORMULA, "temperature λ"))
    eventually(lambda: f"{SCRIPT}\nsucceeded" in shown(browser, "#fits").text)

    (fit,) = service.client.get("/v1/fits").json()["items"]
    draws = service.client.get(f"/v1/fits/{fit['id']}/draws")
    assert draws.headers["content-disposition"] == f'attachment; filename="{fit["id"]}.safetensors"'
    assert all(json.dumps(name).encode() in draws.content.replace(b"\\", b"") for name in (SCRIPT, TEX, FORMULA))
    service.client.delete(f"/v1/fits/{fit['id']}")
    assert "The fit was deleted" in open_report(browser)


def test_with_a_key_an_own_model_gets_its_report(browser, tmp_path):
    (file := tmp_path / "loans.csv").write_bytes(csv(scored().rename(columns={"score": "it's `id` $x^$"})))
    with running("embedded", tmp_path) as service:
        secret = service.team().headers["authorization"].split()[1]
        browser.get(str(service.client.base_url))
        shown(browser, "#key input").send_keys(secret, "\n")
        assert shown(browser, "#fits p").text == "None yet."
        shown(browser, "[name=file]").send_keys(str(file))
        shown(browser, "#upload button").click()
        Select(shown(browser, "[name=target]")).select_by_index(1)
        Select(shown(browser, "[name=prediction]")).select_by_index(2)
        shown(browser, "#ask button").click()
        report = open_report(browser)
        assert secret not in browser.page_source
        again = run_shown_command(browser, "#ask-curl", tmp_path, ERGOCERT_KEY=secret)
    assert again["bounds"][1]["statement"] in report
    assert "expected by your model" in report


def test_the_reference_needs_no_other_host(service, browser):
    home = str(service.client.base_url.join("/"))
    browser.get(f"{home}docs")
    shown(browser, ".opblock-post:has([data-path='/v1/datasets']) .opblock-summary-control").click()
    assert "curl http://localhost:8000/v1/datasets" in shown(browser, ".opblock-description").text
    requested = browser.execute_script("return performance.getEntriesByType('resource').map(one => one.name)")
    assert requested
    assert all(address.startswith(home) for address in requested)
