import json
import re
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from ergocert.app.report.course import course
from ergocert.app.report.figures import typeset
from ergocert.app.report.page import Exhibits, render, render_plot
from ergocert.app.report.plots import MOST_POINTS
from ergocert.app.report.sentences import Sentences
from ergocert.core.bound.two_state import TILTS, growths
from ergocert.core.certificate.issue import issue
from ergocert.core.certificate.records.certificate import Certificate, Findings
from ergocert.core.certificate.theory.what_if import bound_if_declared, least_growths
from ergocert.core.certified import CertifiedModel
from ergocert.core.model.forecast import ForecastOptions
from ergocert.core.monitor.counting import advance
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import status_of
from ergocert.core.wording import about, fields_named, lower, upper
from tests.app.report.cases import CASES, RAW, case, first_screen, monitored, outside, words
from tests.support.samples import certify, demand, entry, issued, read, run_fit, scored, table_of, weather
from tests.support.shared import ROOT


def fitted(table, **fields):
    fit = run_fit(table, **fields)
    return issued(fit.findings), Exhibits(fit.details, fit.model, fit.diagnostics, fit.latest_rows)


def test_the_first_screen_has_the_verdict_each_requirement_the_baseline_the_dates_and_the_monitor():
    certificate, page = case("passed")
    text, (accuracy, skill, bias) = first_screen(page), certificate.requirements
    for expected in (
        "Verdict: passed",
        "The model meets its requirements With 95% confidence for each, over the next period",
        "From 5 May 2020, 00:00 to 4 Jun 2020, 23:00, the mean absolute error for demand will be at most "
        + upper(certificate.headline.bound),
        "How surely. With 95% confidence, if errors vary and drift as they have.",
        "by your model, predicting 1 hour ahead, in the units of demand. Every miss counts in full.",
        "Not promised. Any one forecast or part of the period, anything after 4 Jun 2020, 23:00",
        "mean percentage error at most 2.5% "
        f"{about(accuracy.empirical)}% {lower(accuracy.lower)}% to {upper(accuracy.upper)}% passed",
        f"{lower(100 * (skill.lower + 0.9))}% to {upper(100 * (skill.upper + 0.9))}% of the baseline's passed",
        "at least −50,000,000 and at most 50,000,000",
        f"−{upper(-bias.lower)} to {upper(bias.upper)} passed",
        "3,000 rows, 1 Jan 2020, 00:00 to 4 May 2020, 23:00, in UTC time.",
        "Against the baseline Better by at least",
        "silent about the rest of the year",
        "The monitor now Not yet monitored",
    ):
        assert expected in text


def test_a_rate_is_a_percentage_and_a_failure_on_past_rows_is_called_so():
    certificate, page = case("undecided")
    text = first_screen(page)
    assert "Still open: “errors”." in text
    assert "error rate at most 21%" in text
    assert f"the error rate for defaulted will be at most {upper(100 * certificate.headline.bound)}% " in text
    assert "repeating the value 1 day earlier" in text
    certificate, page = case("failed")
    text, past = first_screen(page), certificate.requirements[0].past_entry
    assert "does not meet its requirements It fails “errors”. With 95% confidence. It is about past rows" in text
    assert f"{lower(100 * past.lower)}% to {upper(100 * past.bound)}% failed It failed on the past rows" in text


def test_rows_that_are_needed_are_also_a_time():
    asked = [{"at_most": 0.21, "claim": "long_run"}]
    certificate, exhibits = outside(read(scored()), target="defaulted", prediction="score", requirements=asked)
    needed = certificate.requirements[0].rows_needed
    assert f"about {needed:,} such rows ({round(needed / 365.25)} years)" in first_screen(render(certificate, exhibits))


def test_the_errors_are_drawn_with_the_promised_range_ahead_and_the_limit_across():
    certificate = case("undecided")[0]
    top, says = certificate.leading, Sentences(certificate, certificate.evidence_layout.clock)
    chart = course(says, top)
    promised, past, limit = chart.traces
    assert past.y[::2] == pytest.approx([100 * block.value for block in top.period.blocks])
    assert sorted(set(promised.y)) == pytest.approx([100 * top.lower, 100 * top.bound])
    assert min(promised.x) - max(past.x) == 86400
    assert (limit.x, limit.y) == ([min(past.x), max(promised.x)], [21, 21])
    assert render_plot(chart) in case("undecided")[1].partition("What it means")[0]


def test_a_bound_that_only_repeats_its_cap_is_no_finding():
    table = table_of(x=np.array([1.0, 9, 1, 9]))
    asked = {"metric": {"name": "mae", "cap": 7.77}, "requirements": [{"at_most": 7, "claim": "observed"}]}
    certificate, exhibits = outside(table, target="x", prediction={"lag": 1}, **asked)
    text = words(render(certificate, exhibits))
    assert entry(certificate, "observed").bound == certificate.requirements[0].upper == 7.77
    assert "no useful bound undecided" in text
    assert not re.search(r"(at most|to|≤) 7\.77", text)


def test_a_back_test_says_which_model_each_bound_is_about():
    table = read(weather(300))
    text = words(
        render(*fitted(table, target="heat", inputs={"heat": [1]}, network={"depth": 0}, backtest={"folds": 2}))
    )
    assert "by the averaged model that is served, predicting 1 day ahead" in text
    assert "a back-test of the same recipe, in 2 folds" in text
    assert re.search(r"On past rows: no forecast .* The averaged model as refitted for each fold 150 back-tested", text)
    assert re.search(r"The single network that is served \d+ training rows", text)
    assert re.search(r"The back-test's folds .* 13 Aug 2020 to 26 Oct 2020 12 Aug 2020 75 a network", text)
    assert "Trained on" not in text


def test_exceptions_come_with_the_classical_tests_and_probabilities_with_their_calibration():
    certificate, page = case("exceptions")
    text, found = words(page), certificate.exceptions
    assert f"Exceptions {found.count} in 1,000 predictions Expected 10 if the quantile were right" in text
    assert f"Basel zone {found.basel_zone.capitalize()}" in text
    assert re.search(r'<path class="marks warm" d="([^"]*)"', page)[1].count("M") == found.count
    assert f"there should be? {about(certificate.tests[0].statistic)} " in text
    assert "Christoffersen" in text
    certificate, page = case("failed")
    last = certificate.reliability[-1]
    assert f"90 to 100% {last.rows} {about(100 * last.predicted)}% {about(100 * last.observed)}%" in words(page)


@pytest.mark.parametrize("name", CASES)
def test_no_inner_word_or_raw_value_reaches_the_reader(name):
    text = words(case(name)[1])
    assert not RAW.search(text), RAW.search(text)
    assert not re.search(r"\d steps?\b", text)


@pytest.mark.parametrize("file", sorted(ROOT.glob("tests/releases/*/certificates/*.json")), ids=lambda file: file.stem)
def test_a_released_certificate_has_a_report_with_nothing_beside_it(file):
    certificate = Certificate.from_stored(json.loads(file.read_text()))
    text = words(render(certificate, Exhibits()))
    assert "The monitor now Not yet monitored" in text
    # Its own sentences are shown as they were issued.
    for sentence in (*certificate.warnings, *certificate.leading.assumptions):
        assert fields_named(sentence) in text
    assert not RAW.search(text), RAW.search(text)


def test_a_bound_on_past_rows_never_reads_as_a_forecast():
    text = first_screen(case("withheld")[1])
    assert "No promise No promise about the next period can be given for x" in text
    assert "Why there is no promise. A promise can look a quarter as far ahead" in text
    assert re.search(r"On past rows. The expected capped absolute error was at most .* That is no forecast.", text)
    declared = {"dependence": {"basis": "declared", "gamma_ps": 0.01}, "metric": {"name": "mae", "cap": 30}}
    few = table_of(x=np.random.default_rng(0).normal(size=40))
    other = first_screen(render(*outside(few, target="x", prediction={"lag": 1}, **declared)))
    assert re.search("No useful long-run bound (. warnings? below )?No bound on future errors", other)
    assert "Why there is no long-run bound." in other
    assert not re.search("(is|will be) at most", text + other)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"target": ["heat", "wind"]}, "The evidence for wind"),
        ({"target": "kind", "estimator": "erm"}, "the erm estimator has no temperature"),
        ({"target": "rain", "holdout": 0}, "No rows were held out"),
    ],
)
def test_every_kind_of_fit_has_a_whole_report(fields, expected):
    table = read(weather(300).assign(kind=lambda frame: np.array(list("abc"))[np.digitize(frame.heat, [13, 17])]))
    text = words(render(*fitted(table, inputs={"heat": [1], "wind": [1]}, network={"depth": 0}, **fields)))
    assert expected in text
    assert "Theory, which is no bound on risk" in text
    assert "The forecast From the outcomes up to 26 Oct 2020." in text
    assert not RAW.search(text), RAW.search(text)


@pytest.fixture(scope="module")
def path_fit():
    asked = {"quantiles": [0.1, 0.9, 0.95], "totals": [{"name": "lead time", "steps": 2}], "interval": {}}
    return fitted(read(weather(300).drop(columns="rain")), target="heat", steps=3, network={"depth": 0}, **asked)


def test_a_forecast_has_its_quantiles_its_totals_and_its_explanation(path_fit):
    (certificate, exhibits), page = path_fit, render(*path_fit)
    text, model = words(page), CertifiedModel(exhibits.model, certificate)

    def numbers(pattern):
        return [float(one.replace("−", "-")) for one in re.search(pattern, text).groups()]

    first = model.forecast(exhibits.latest_rows, ForecastOptions(explain=True))
    total = model.forecast(exhibits.latest_rows, ForecastOptions(total="lead time"))
    shown = numbers(r"95% quantile 27 Oct 2020 \S+ \S+ to \S+ (\S+) (\S+) (\S+)")
    assert shown == pytest.approx(list(first["quantiles"].values()), abs=0.05)
    assert "10% to 90% 95% quantile outcome forecast" in text
    shown = numbers(r"“lead time” .*? up to 28 Oct 2020 (\S+) (\S+) (\S+) (\S+)")
    assert shown == pytest.approx([total["value"], *total["quantiles"].values()], abs=0.05)
    shown = numbers(r"Its own past (\S+) \S+ wind (\S+)")
    assert shown == pytest.approx([first["contributions"][name] for name in ("heat", "wind")], abs=0.05)
    assert f"causes the outcome. wind {typeset(about(exhibits.model.importance['wind']))} " in text
    assert f" 90% {about(100 * certificate.scores['holdout']['quantiles']['0.9']['coverage'])}% " in text
    assert f"Of the series {about(certificate.dependence.gamma_ps, 2)} estimated" in text
    assert f"The oracle bound. {fields_named(certificate.oracle.statement)}" in text
    assert not RAW.search(text), RAW.search(text)


def test_a_leaderboard_ranks_every_candidate_also_by_step_series_and_group():
    certificate, page = case("candidates")
    text, (best, second, worst) = words(page), certificate.leaderboard
    assert f"by your model “{best.candidate}”, predicting" in first_screen(page)
    assert re.search("How surely. With 95% confidence.* the best of 3 candidates", first_screen(page))
    assert f"2. {second.candidate} {about(second.empirical)} at most {upper(second.bound)} " in text
    assert f"3. high {about(worst.empirical)} at most {upper(worst.bound)} over the next period beaten by " in text
    step = certificate.ranking.by_step[1].leaderboard
    assert f"2 days ahead {step[0].candidate}, {about(step[0].empirical)} {step[1].candidate} high" in text
    assert re.search("By series Candidate Measured best in A contender in .* high 0 of 9 0 .* By region .* south", text)
    assert re.search("Diebold-Mariano, of (guess|twin), against high", text)


@pytest.mark.parametrize(
    ("rise", "rows", "said"), [(0, 1100, "Open"), (0, 1300, "Held, and expired"), (2, 1300, "Broken, and expired")]
)
def test_later_observations_fill_the_promised_range_in(rise, rows, said):
    frame = demand(rows).assign(time=pd.date_range("2200", periods=rows, freq="h"))
    frame.loc[1000:, "demand"] += rise
    certificate, exhibits, state = monitored(read(frame), 1000, target="demand", prediction="forecast")
    measured = (frame.demand - frame.forecast)[1000:1240].abs().mean()
    text = first_screen(render(certificate, exhibits, state))
    assert re.search(f"{said}. The period (has so far )?measured {about(measured)},", text)
    assert ("will be at most" in text, "The promise: " in text) == (said == "Open", said != "Open")
    says, promises = Sentences(certificate, exhibits.latest_rows.clock), status_of(certificate, state).promises
    promised, _, so_far, _ = course(says, certificate.leading, promises).traces
    assert so_far.y[-1] == pytest.approx(measured)
    assert min(promised.x) <= min(so_far.x) < max(so_far.x) <= max(promised.x)


def test_a_promise_whose_dates_have_passed_is_called_expired():
    certificate, page = case("failed")
    assert "Expired when issued. The period follows the data's last row" in first_screen(page)
    in_time = certificate.model_copy(update={"issued_at": certificate.issued_at.replace(year=2018)})
    assert re.search("The promise: expired .* Expired. None of its", first_screen(render(in_time, Exhibits())))


def test_a_path_has_its_forecast_its_errors_by_step_and_its_coverage(path_fit):
    certificate, exhibits = path_fit
    text, held = words(render(certificate, exhibits)), 1 - certificate.scores["holdout"]["interval"]["miss_rate"]
    last = CertifiedModel(exhibits.model, certificate).forecast(exhibits.latest_rows, ForecastOptions())["path"][-1]
    value, least, most = map(float, re.search(r"29 Oct 2020 (\S+) (\S+) to (\S+) ", text).groups())
    assert value == pytest.approx(last["value"], abs=0.05)
    assert last["lower"] - 0.1 < least <= last["lower"] < last["upper"] <= most < last["upper"] + 0.1
    assert "predicting 1 to 3 days ahead" in text
    assert re.search(r"Errors by step .* absolute error, in the units of heat .* 1 2 3 days ahead", text)
    assert f"Held {about(100 * held)}% of the outcomes" in text


def test_a_model_that_does_no_better_than_the_naive_forecast_is_called_so():
    assert "The model did no better." in first_screen(case("withheld")[1])
    assert "no better" not in first_screen(case("passed")[1])


def test_two_bounds_on_one_figure_are_explained():
    asked = {"dependence": {"basis": "declared", "independent": True}, "requirements": [{"at_most": 0.1}]}
    certificate, exhibits = outside(read(scored()), target="defaulted", prediction="score", **asked)
    differ = upper(100 * certificate.requirements[0].upper) != upper(100 * certificate.headline.bound)
    text, promised = first_screen(render(certificate, exhibits)), entry(certificate, "next_period")
    assert ("A requirement has a bound of its own" in text) == differ
    assert f"For the next period. With 95% confidence, at most {upper(100 * promised.bound)}% for 20 Mar 2018" in text


def test_the_worst_of_many_series_comes_first():
    certificate, page = case("panel")
    worst = max(certificate.series, key=lambda one: one.empirical)
    assert f"Intervals held {worst.series['shop']} {worst.predictions} {about(worst.empirical)} " in words(page)


@pytest.mark.parametrize(("rows", "lines"), [(900, [MOST_POINTS, 50]), (9000, [50])])
def test_hourly_predictions_are_never_a_solid_block(rows, lines):
    page = render(*outside(read(demand(rows)), target="demand", prediction="forecast"))
    plots = page.partition("Predictions against")[2].partition("</section>")[0]
    assert [len(path.split()) for path in re.findall(r'<path class="line main" d="([^"]*)"', plots)] == lines


def test_charts_name_their_units_and_the_differences_zero():
    text = words(case("passed")[1])
    assert "absolute error, in the units of demand (millions)" in text
    assert "0: no difference" in text
    assert "error rate, in percentage points" in words(case("failed")[1])


def test_an_alarm_leads_and_its_default_limit_reads_as_the_bound_does():
    certificate, page = case("alarm")
    bound, text = certificate.headline.bound, words(page)
    assert "Since it was issued: alarm" in first_screen(page)
    assert f"above the limit of {upper(bound)}." in first_screen(page)
    assert re.search(r"The alarm's history .* Feb 2020, \d\d:00 Alarm on “limit” .* stands", text)


def test_a_second_try_is_warned_of_once_in_percent():
    certificate, exhibits = outside(read(scored(300)), target="defaulted", prediction="score")
    findings = Findings.read({name: value for name, value in certificate.to_dict().items() if name != "ordinal"})
    text = first_screen(render(issue(findings, "cert_second", None, certificate.dataset, lambda _: 2), exhibits))
    assert text.count("certificate number 2") == 1
    assert "can be up to 10%, not 5%." in text


def test_one_number_is_shown_one_way():
    table = read(demand(1300))
    certificate, exhibits, state = monitored(table, 1000, target="demand", prediction="forecast")
    stored = certificate.to_json().replace(repr(certificate.headline.bound), "3.4321")
    certificate = Certificate.from_stored(json.loads(stored))
    for text in (words(render(certificate, exhibits, state)), status_of(certificate, state).statement):
        assert ("3.44" in text, "3.43" in text) == (True, False)


def test_a_limit_that_is_no_longer_exceeded_does_not_lead():
    frame = demand(6000)
    frame.loc[1000:1200, "demand"] += 3
    certificate, exhibits, state = monitored(read(frame), 1000, target="demand", prediction="forecast", limit=1.2)
    page = render(certificate, exhibits, state)
    assert state.first_exceeded_at
    assert "The monitor now Within the limit" in first_screen(page)
    assert not re.search("exceeded|Alarm", first_screen(page))
    assert re.search("is no longer shown to be.* Alarm on “limit” .* cleared", words(page))

    stale = state.model_copy(update={"posts": [certificate.issued_at - timedelta(days=30)]})
    assert "Rows have stopped coming" in first_screen(render(certificate, exhibits, stale))


def test_the_monitors_history_is_short_however_the_rows_were_sent():
    table = table_of(x=np.random.default_rng(0).normal(size=3000) * np.repeat([1, 3], [1000, 2000]))
    certificate, exhibits, at_once = monitored(table, 1000, target="x", prediction={"lag": 2}, horizon=2)
    in_parts, latest = MonitorState(), exhibits.latest_rows
    for start in range(1000, 3000, 111):
        in_parts, latest = advance(certificate, None, in_parts, latest, table.take(slice(start, start + 111)))
    assert 64 <= len(at_once.history) <= 128
    np.testing.assert_allclose(in_parts.history, at_once.history, atol=1e-9)
    assert "first shown to be past a limit at row" in words(render(certificate, exhibits, at_once))


@pytest.mark.parametrize("shape", [0.05, 0.5, 5])
def test_the_growth_at_one_tilt_bounds_it_at_all(shape):
    metrics = np.random.default_rng(0).beta(shape, 2 * shape, 500)
    exact = growths(metrics)
    for tilt, growth in zip(TILTS, exact, strict=True):
        assert (least_growths(metrics.mean(), tilt, growth) <= exact + 1e-12).all()


@pytest.mark.parametrize("gap", [1, 0.3, 0.05])
def test_the_what_if_is_about_what_declaring_gives(gap):
    table, question = read(scored()), {"target": "defaulted", "prediction": "score"}
    findings = certify(table, **question)
    declared = certify(table, dependence={"basis": "declared", "gamma_ps": gap}, **question)
    what_if = bound_if_declared(findings, entry(findings, "long_run"), gap)
    assert what_if == pytest.approx(entry(declared, "long_run").bound, rel=0.01)
