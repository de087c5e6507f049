"""A seeded slice of the coverage study in bench/."""

import pytest

from bench.coverage.peers import PEERS
from bench.coverage.processes import PROCESSES
from bench.coverage.study import EVERY_PROCESS, run_piece, tally
from bench.coverage.trials import DELTA

ALWAYS = ("sticky regimes", "long memory, H = 0.8", "overlapping forecasts")


@pytest.mark.parametrize(
    "process",
    [pytest.param(one, marks=[] if one in ALWAYS else pytest.mark.extended) for one in EVERY_PROCESS],
)
def test_outside_models_are_covered_with_less_slack_than_paulins(process):
    trials = run_piece("errors", process, 0, 20) + run_piece("verdicts", process, 0, 8)
    tallies = tally(trials + run_piece("state", process, 0, 4 * (process in PROCESSES)))
    for (basis, _), found in tallies.items():
        assert basis in PEERS or not (found.missed > DELTA or found.slack > found.paulin)
    assert tallies["errors", "long_run"].withheld < 0.5
    if process == "sticky regimes":
        assert min(tallies[peer, "long_run"].missed for peer in ("binomial", "Newey-West")) > 0.2


@pytest.mark.parametrize("process", ["sticky regimes", "nonlinear autoregression"])
def test_whole_fits_are_covered(process):
    tallies = tally(run_piece("fits", process, 0, 2))
    assert all(found.missed == 0 for found in tallies.values())
    assert tallies["declared", "long_run"].withheld < 1


def test_a_cap_on_each_origins_mean_is_covered():
    tallies = tally(run_piece("origins", "many series, common spikes", 0, 6))
    assert [(found.missed, found.withheld < 0.5) for found in tallies.values()] == [(0, True)] * 2
