"""One seeded trial: certify, and hold each bound against the truth."""

from functools import cache

import numpy as np

from bench.coverage.peers import PEERS
from ergocert.core.certificate.certify import certify
from ergocert.core.certificate.fitted import certify_fit, check_fit
from ergocert.core.certificate.own_model import external_case
from ergocert.core.compute import Compute
from ergocert.core.limits import Limits
from ergocert.core.model.predict import predict_values
from ergocert.core.spec import ExternalSpec, Spec

DELTA = 0.05
ROWS = 5000
FRESH_ROWS = 96_000
FRESH_STRETCHES = 20


def _record(basis, claim, bound, truth, paulin=None):
    """A withheld bound has no slack."""
    slack, paulin = (None if value is None else float(value - truth) for value in (bound, paulin))
    return {"basis": basis, "claim": claim, "slack": slack, "paulin": paulin}


def _outside(process, path, dependence=None):
    fields = {"dataset": "", "target": "y", "prediction": process.prediction, "dependence": dependence or {}}
    return external_case(path.table(), ExternalSpec.parse(fields | process.spec))


@cache
def _simulated_risk(process):
    risks = []
    for stretch in range(FRESH_STRETCHES):
        path = process.simulate(np.random.default_rng([1, stretch]), FRESH_ROWS)
        case, predictions = _outside(process, path)
        risks.append(path.expected(case.metric, predictions).mean())
    return float(np.mean(risks))


def outside_trial(process, seed, rows=ROWS, bases=None):
    random = np.random.default_rng([0, seed])
    path, risk, records = process.simulate(random, rows), process.risk or _simulated_risk(process), []
    for basis in bases or process.bases:
        case, predictions = _outside(process, path, process.bases[basis])
        observed, long_run = certify(case, {"external": predictions}).bounds
        records.append(_record(basis, "observed", observed.bound, path.expected(case.metric, predictions).mean()))
        records.append(_record(basis, "long_run", long_run.bound, risk, long_run.bernstein or long_run.bound))
    metrics = case.metric.per_row(predictions, case.rows.outcomes)
    peers = [
        _record(name, "long_run", case.metric.range * peer(metrics, DELTA, random), risk)
        for name, peer in PEERS.items()
    ]
    return records + peers


def fit_trial(process, seed, rows=ROWS):
    """One fit, certified on each basis. Its true risk is measured on a fresh stretch."""
    from ergocert.core.fitting.pipeline import fit

    random = np.random.default_rng([2, seed])
    path, fresh = process.simulate(random, rows), process.simulate(random, FRESH_ROWS)
    fields = {"dataset": "", "target": "y", "inputs": process.inputs, "effort": "quick", "network": {"width": 2}}
    fields |= process.spec | {"seed": seed}
    result = fit(path.table(), Spec.parse(fields), Limits(), Compute("cpu"))
    metric, table = result.findings.metric.to_metric(), fresh.table()
    risks = {
        name: fresh.expected(
            metric, predict_values(result.model, name, table, table.ticks[2:], table.times[2:])[0][0]
        ).mean()
        for name in ("network", "mean")
    }

    records = []
    for basis, dependence in process.bases.items():
        problem, cases, _ = check_fit(path.table(), Spec.parse(fields | {"dependence": dependence}), Limits())
        findings, (predictions,) = certify_fit(problem, cases, result.model)
        for entry in findings.bounds:
            counted = problem.rows.training if entry.evidence == "pac_bayes" else problem.rows.held_out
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
