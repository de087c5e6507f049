import pytest

from ergocert.core.network import Network
from ergocert.core.theory.oracle import OracleBound
from tests.shared import reference


def test_reference_values():
    for case in reference("oracle"):
        names = ("inputs", "depth", "width", "activation", "weight_bound", "output_bound", "sparsity")
        network, size = Network(*(case[name] for name in names)), case["size"]
        facts = (case[name] for name in ("loss", "rows", "gamma_ps", "delta", "input_bound"))
        bound = OracleBound(network, *facts, case.get("target_bound", 0))
        found = [network.parameters, bound.temperature, bound.lipschitz(size), bound.kl(size), bound.remainder(size)]
        assert found == pytest.approx(list(case["expect"].values()), rel=2e-9)
