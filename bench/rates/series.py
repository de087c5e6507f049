"""The study's series, and one fit of one of them."""

from functools import partial
from typing import NamedTuple

from ergocert.core.simulate import Simulation, composition, holder
from tests.support.samples import run_fit

BETA = 1.5
MAPS = [{"beta": BETA, "variables": 2}] * 2
HOLDER = {"smoothness": {"class": "holder", "beta": BETA}}
COMPOSITION = {"smoothness": {"class": "composition", "maps": MAPS}}
ZSZ = {"smoothness": {"class": "composition_with_maxima", "beta": BETA, "variables": 1}, "estimator": "erm"}


class Series(NamedTuple):
    simulation: Simulation
    spec: dict
    is_likelihood: bool = False  # whether the temperature is the number of rows


curve = partial(Simulation, holder(BETA, 1), 1)
classes = Simulation(lambda points: 3 * holder(BETA, 1)(points), 1, loss="logistic")
SERIES = {
    "Hölder": Series(curve(), HOLDER),
    "composition, 3 inputs": Series(Simulation(composition(MAPS, 3), 3, noise_deviation=0.1), COMPOSITION),
    "composition, 20 inputs": Series(Simulation(composition(MAPS, 3), 20, noise_deviation=0.1), COMPOSITION),
    "logistic, gibbs at λ = n": Series(classes, HOLDER, is_likelihood=True),
    "logistic, gibbs at most_accurate": Series(classes, HOLDER | {"temperature": "most_accurate"}),
    "logistic, erm": Series(classes, ZSZ),
    "Hölder, γ_ps = 0.2": Series(curve(gamma_ps=0.2), HOLDER),
    "Hölder, γ_ps = 0.02": Series(curve(gamma_ps=0.02), HOLDER),
    "Hölder, most_accurate": Series(curve(), HOLDER | {"temperature": "most_accurate"}),
    "Hölder, theory": Series(curve(), HOLDER | {"temperature": "theory", "network": {"output_bound": 4}}),
}


def run_piece(name, rows, seed):
    """The excess risk of the papers' estimator: for gibbs, the mean over the draws of each one's own."""
    simulation, fields, is_likelihood = SERIES[name]
    if is_likelihood:
        fields = fields | {"temperature": rows}
    # Held-out rows are extra, so that `rows` of them train.
    fit = run_fit(simulation.table(rows * 5 // 4, seed), **simulation.spec() | fields, seed=seed)
    model, encoding = fit.model, fit.model.encoding

    def excess(weights):
        return simulation.excess_risk(
            lambda points: encoding.predictions(model.network.forward(weights, encoding.scale_inputs(points)))[0],
            10_000,
        )

    oracle, unit = fit.findings.oracle, encoding.scale_of("y").divisor ** 2
    return {
        "excess": float(
            sum(share * excess(weights) for share, weights in zip(model.shares, model.weights, strict=True))
        ),
        "weights": model.active_weights,
        "exponent": fit.findings.smoothness.rate_exponent,
        # The least remainder of any size, so that the whole oracle bound is above it.
        "remainder": unit * min(one.remainder for one in oracle.remainders) if oracle and oracle.applies else None,
    }
