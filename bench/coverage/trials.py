"""One seeded trial: certify, and hold each bound against the truth."""

from functools import cache

import numpy as np

from bench.coverage.peers import PEERS
from ergocert.core.certificate.certify import certify
from ergocert.core.certificate.fitted_model import certify_fit, evidence_of
from ergocert.core.compute import Compute
from ergocert.core.evidence.table import Evidence
from ergocert.core.fitting.plan import plan_fit
from ergocert.core.limits import Limits
from ergocert.core.model.forecaster import predict_values
from ergocert.core.model.predict import inputs_of
from ergocert.core.preparation.own_model import prepare_own_model
from ergocert.core.spec import ExternalSpec, Spec

DELTA = 0.05
ROWS = 5000
FRESH_ROWS = 96_000
FRESH_STRETCHES = 20


def _record(basis, claim, bound, truth, paulin=None):
    """A withheld bound has no slack."""
    slack, paulin = (None if value is None else float(value - truth) for value in (bound, paulin))
    return {"basis": basis, "claim": claim, "slack": slack, "paulin": paulin}


def _outside(process, path, dependence=None, **more):
    fields = {"dataset": "", "target": "y", "prediction": process.prediction, "dependence": dependence or {}}
    spec = ExternalSpec.parse(fields | {"horizon": 1} | process.spec | more)
    evidence = prepare_own_model(path.table(), spec).evidence
    return evidence.rows, evidence.predictions["external"]


@cache
def _simulated_risk(process):
    risks = []
    for stretch in range(FRESH_STRETCHES):
        path = process.simulate(np.random.default_rng([1, stretch]), FRESH_ROWS)
        target, predictions = _outside(process, path)
        risks.append(path.expected(target.metric, predictions).mean())
    return float(np.mean(risks))


def outside_trial(process, seed, rows=ROWS, bases=None):
    random = np.random.default_rng([0, seed])
    path, risk, records = process.simulate(random, rows), process.risk or _simulated_risk(process), []
    for basis in bases or process.bases:
        target, predictions = _outside(process, path, process.bases[basis])
        observed, long_run, _ = certify(Evidence(target, {"external": predictions})).bounds
        expected = path.expected(target.metric, predictions)[: observed.rows].mean()
        records.append(_record(basis, "observed", observed.bound, expected))
        records.append(_record(basis, "long_run", long_run.bound, risk, long_run.bernstein or long_run.bound))
    metrics = target.metric.per_row(predictions, target.outcomes)
    peers = [
        _record(name, "long_run", target.metric.range * peer(metrics, DELTA, random), risk)
        for name, peer in PEERS.items()
    ]
    return records + peers


def verdict_trial(process, seed, rows=ROWS):
    """With the truth at the limit, either decision is wrong for a truth that is a hair to one side."""
    path, risk = process.simulate(np.random.default_rng([3, seed]), rows), process.risk or _simulated_risk(process)
    target, predictions = _outside(process, path, requirements=[{"at_most": risk, "claim": "long_run"}])
    (result,) = certify(Evidence(target, {"external": predictions})).verdict.requirements
    slack = result.upper and min(result.upper - risk, risk - result.lower)
    if result.past == "failed":
        # That is a claim about these rows, which a bad spell can make true while the long run is at the limit.
        past_slack = float(path.expected(target.metric, predictions).mean()) - result.past_entry.lower
        slack = past_slack if slack is None else min(slack, past_slack)
    else:
        assert (result.state == "undecided") >= (slack is None or slack > 0)
    return [{"basis": "errors", "claim": "verdict", "slack": slack, "paulin": None}]


def fit_trial(process, seed, rows=ROWS):
    """One fit, certified on each basis. Its true risk is measured on a fresh stretch."""
    from ergocert.core.fitting.pipeline import fit

    random = np.random.default_rng([2, seed])
    path, fresh = process.simulate(random, rows), process.simulate(random, FRESH_ROWS)
    fields = {"dataset": "", "target": "y", "inputs": process.inputs, "effort": "quick", "network": {"width": 2}}
    fields |= process.spec | {"seed": seed, "holdout": 0.2}  # so that every bound is about the one network
    result = fit(plan_fit(path.table(), Spec.parse(fields), Limits()), Compute("cpu"))
    metric, table = result.findings.metric.to_metric(), fresh.table()
    risks = {
        name: fresh.expected(metric, predict_values(result.model, name, inputs_of(result.model, table)[2:])[0]).mean()
        for name in ("network", "mean")
    }

    records = []
    for basis, dependence in process.bases.items():
        fitted = plan_fit(path.table(), Spec.parse(fields | {"dependence": dependence}), Limits()).rows
        findings, predictions = certify_fit(fitted, result.model)[1], evidence_of(fitted, result.model)[0].predictions
        for entry in (one for one in findings.bounds if one.claim != "next_period"):
            counted = fitted.training if entry.evidence == "pac_bayes" else fitted.held_out
            observed = path.expected(metric, predictions[entry.predictor])[counted].mean()
            truth = observed if entry.claim == "observed" else risks[entry.predictor]
            records.append(
                _record(
                    basis,
                    entry.claim,
                    entry.bound,
                    truth,
                    entry.bernstein or entry.bound if entry.claim == "long_run" else None,
                )
            )
    return records
