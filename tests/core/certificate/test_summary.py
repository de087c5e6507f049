"""The summary keeps to 90 words, and to what matters most."""

import numpy as np
import pytest

from ergocert.core.certificate.issue import issue
from ergocert.core.certificate.records.certificate import DatasetFacts
from ergocert.core.tables.options import ReadOptions
from ergocert.core.wording import about, upper
from tests.support import traps
from tests.support.samples import certify, demand, entry, read, run_fit

LONG = " ".join("a" * 90)


def numbered(findings):
    return issue(
        findings, "cert_test", None, DatasetFacts(id=None, sha256="", upload=ReadOptions()), lambda _: 1234
    ).summary


def test_it_gives_the_verdict_the_promise_the_measurement_and_a_caveat():
    asked = [{"name": "close", "at_most": 1}]
    findings = certify(read(demand(960)), target="demand", prediction="forecast", horizon=1, requirements=asked)
    assert findings.summary == (
        "Verdict: passed. It meets 'close' (absolute error at most 1). With 95% confidence, the mean absolute error in "
        f"predicting 'demand' 1 hour ahead will be at most {upper(findings.headline.bound)} from 10 Feb 2020, 00:00 to "
        "19 Feb 2020, 23:00, if errors vary and drift as they have. On these rows, it measured "
        f"{about(findings.leading.empirical)}, against a naive forecast's {about(findings.naive_uncapped)}. "
        "Its rows are silent about the rest of the year."
    )


@pytest.mark.parametrize("dependence", [{}, {"basis": "declared", "independent": True}])
@pytest.mark.parametrize("case", [case for name, case in traps.CASES.items() if name != "no_horizon"])
def test_no_trap_with_long_names_and_many_requirements_takes_it_past_90_words(case, dependence):
    frame, fields = case(np.random.default_rng(1))
    frame = frame[frame.ds > frame.ds.max() - np.timedelta64(300, "D")].rename(columns={"y": LONG})
    asked = [{"name": f"{LONG} {place}", "at_least": 0.001, "at_most": 50 + place} for place in range(3)]
    more = {"requirements": asked, "baseline": {"lag": 7}, "interval": {}, "dependence": dependence}
    summary = numbered(certify(read(frame), target=LONG, **{"by": "weekday"} | fields | more))
    assert len(summary.split()) <= 90
    assert summary.startswith("Verdict: ")
    assert "This is certificate number 1,234" in summary


def test_several_targets_share_one_summary_that_carries_any_targets_gravest_caveat():
    frame, names = demand(500)[["time"]], [f"{LONG[:40]}{place}" for place in range(3)]
    noise = np.random.default_rng(0).normal(size=(3, 500))
    noise[2, -9:] *= 10
    frame = frame.assign(**dict(zip(names, noise, strict=True)))
    fields = {"inputs": {names[0]: [1]}, "network": {"depth": 0}, "requirements": [{"at_most": 2}]}
    findings = run_fit(read(frame), target=names, **fields).findings
    assert max(len(one.split()) for one in [numbered(findings), *(one.summary for one in findings.targets)]) <= 90
    assert findings.summary.startswith("Verdict: undecided.")
    assert "': Since " in findings.summary


def test_a_bound_that_only_repeats_its_cap_is_not_shown():
    frame = traps.with_errors(np.array([9.0, -9.5, 8]), np.random.default_rng(0))
    fields = {"metric": {"name": "mae", "cap": 7.25}, "requirements": [{"at_most": 7, "claim": "observed"}]}
    findings = certify(read(frame), target="y", **traps.ONE_STEP, **fields)
    assert entry(findings, "observed").status == "vacuous"
    for said in (findings.summary, entry(findings, "observed").statement):
        assert "7.25" not in said
    assert "no useful bound" in findings.requirements[0].statement
