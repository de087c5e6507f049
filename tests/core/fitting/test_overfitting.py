"""A network that has memorised coin flips must not be certified better than a coin."""

import numpy as np
import pytest

from ergocert.core.bound.two_state import TILTS, bound_from_growths
from tests.support.samples import entry, read, run_fit

SHAPE = {"depth": 1, "width": 3}


@pytest.mark.slow
def test_the_sampler_term_pays_for_fitting_noise():
    paid, unpaid = [], []
    for seed in range(4):
        random = np.random.default_rng(seed)
        # Inputs of 0 and 1 cost nothing to scale, so the sampler's term alone must pay for the fit.
        columns = {f"x{index}": random.integers(0, 2, 200) for index in range(30)}
        inputs = {name: [0] for name in columns}
        table = read(columns | {"coin": random.integers(0, 2, 200)})
        fit = run_fit(table, target="coin", inputs=inputs, temperature=3000, holdout=0, seed=seed, network=SHAPE)
        found = entry(fit.findings, "observed", "pac_bayes")
        without = found.complexity.total - found.complexity.sampler
        paid.append(found.bound)
        unpaid.append(bound_from_growths(-TILTS * found.empirical, without, found.blocks).value)
    assert min(paid) >= 0.5
    assert max(unpaid) < 0.5
