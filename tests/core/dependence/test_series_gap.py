"""γ_ps is reported whether or not a bound stands, and a single network pays only for the steps that it reads."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ergocert.core.certificate.bounds.single_draws import complexity_of
from ergocert.core.certificate.certify import certify as certify_evidence
from ergocert.core.evidence.table import Evidence
from ergocert.core.features.spans import reach_of_network
from ergocert.core.limits import Limits
from ergocert.core.network import Network
from ergocert.core.preparation.fit import prepare
from ergocert.core.verification.arithmetic import check_arithmetic
from tests.support.samples import autoregression, certify, entry, issued, load, read, spec, table_of


def linear(table, weights=None, **fields):
    """Certify a linear network that has these weights on its inputs, by place, without any search."""
    rows = prepare(table, spec(target="y", **fields), Limits())
    network = Network(len(rows.encoding.network_inputs), depth=0)
    theta = np.zeros(network.parameters)
    for place, weight in (weights or {}).items():
        theta[place] = weight
    (values,) = rows.encoding.predictions(network.forward(theta, rows.inputs), rows.inputs)
    complexity = complexity_of(rows, network, theta, -5.0)
    return certify_evidence(Evidence(rows.targets[0], {"network": values, "mean": values}, complexity))


def autoregressions(coefficients, rows):
    random = np.random.default_rng(0)
    each = (
        pd.DataFrame({"id": f"S{place}", "t": np.arange(rows), "y": autoregression(random, rows, one)})
        for place, one in enumerate(coefficients)
    )
    return pd.concat(each)


@pytest.mark.parametrize("fields", [{}, {"steps": 3}, {"inputs": {"y": [1, 1500]}}])
def test_the_series_gap_does_not_depend_on_the_inputs(fields):
    found = linear(table_of(y=autoregression(np.random.default_rng(0), 6000, 0.8)), {1: 0.1}, **fields)
    assert found.dependence.gamma_ps == pytest.approx(1 - 0.8**2, rel=0.15)


def test_many_series_give_the_median_and_the_range():
    table = read(autoregressions([0.3, 0.7, 0.9], 2000), time="t", series_by="id")
    found = linear(table, inputs={"y": [1]}).dependence
    assert (found.status, found.series_sampled) == ("withheld", 3)
    assert [found.gamma_ps, *found.gamma_ps_range] == pytest.approx([1 - 0.7**2, 1 - 0.9**2, 1 - 0.3**2], rel=0.2)


def test_a_memory_that_skips_a_step_is_not_taken_for_independence():
    values = np.column_stack([autoregression(np.random.default_rng(seed), 3000, 0.9) for seed in (0, 1)]).ravel()
    assert linear(table_of(y=values)).dependence.gamma_ps < (1 - 0.9**2)


def test_errors_that_give_no_bound_still_have_a_gap():
    walk = np.random.default_rng(0).normal(size=600).cumsum()
    long, short = (
        certify(table_of(y=100 + walk[:count], guess=np.zeros(count)), target="y", prediction="guess", horizon=1)
        for count in (600, 15)
    )
    assert (long.error_dependence.status, short.error_dependence.gamma_ps) == ("withheld", None)
    assert 0 < long.error_dependence.gamma_ps < 0.05


@pytest.mark.parametrize("dependence", [{"basis": "declared", "independent": True}, {"of": "state"}])
def test_a_network_pays_for_the_lags_that_it_reads(dependence):
    table = table_of(y=np.random.default_rng(0).normal(size=4000))
    short, long = (
        linear(table, weights, inputs={"y": [1, 2, 20]}, dependence=dependence) for weights in ({1: 0.01}, {2: 0.01})
    )
    ours, theirs = (entry(one, "long_run", "pac_bayes") for one in (short, long))
    assert (short.dependence.network_lag, long.dependence.network_lag, short.dependence.longest_lag) == (2, None, 20)
    assert (ours.lag, theirs.lag) == (3, 21)
    assert ours.bound < 0.9 * theirs.bound
    assert entry(short, "long_run").lag == entry(long, "long_run").lag
    assert list(check_arithmetic(issued(short))) == []
    if "basis" in dependence:
        cheat = short.model_copy(update={"dependence": short.dependence.model_copy(update={"network_lag": 20})})
        assert {one.field for one in check_arithmetic(issued(cheat))} == {"rho"}


@pytest.mark.parametrize(("target", "has_gaps"), [("load", False), ("promo", False), ("promo", True)])
def test_nothing_older_than_a_networks_reach_changes_what_it_reads(target, has_gaps):
    frame = load(24 * 50)
    table = read(frame.drop(index=range(1150, 1196)) if has_gaps else frame)
    encoding = prepare(table, spec(target=target, steps=3), Limits()).encoding
    points = encoding.rows_of(table).take(slice(-1, None))
    count, before = len(encoding.network_inputs), encoding.input_values(table, points)[0]
    reaches = np.array([reach_of_network(encoding, table, flags) for flags in np.eye(count, dtype=bool)])

    def changed(reach):
        is_older = table.ticks < table.ticks[-1] - reach
        values = {"load": table.values["load"] + 50 * is_older, "promo": np.abs(table.values["promo"] - is_older)}
        return ~np.isclose(encoding.input_values(replace(table, values=values), points)[0], before, rtol=1e-9)

    for reach in np.unique(reaches):
        assert not changed(reach)[[*np.flatnonzero(reaches == reach), *range(count, len(before))]].any()
    assert changed(reaches.max() // 3).any()
    assert (reaches[reaches > 0].min() < encoding.history) == (target == "promo" and not has_gaps)
