import pytest

from ergocert.core.certificate.document import Certificate
from ergocert.core.limits import Limits
from ergocert.core.verification.arithmetic import check_arithmetic, check_measurements
from tests.support.samples import certify, csv, issued, read, scored

QUESTION = {"target": "defaulted", "prediction": "score", "baseline": {"column": "old_score"}, "by": "region"}


@pytest.fixture(scope="module")
def certificate():
    return issued(certify(read(scored()), **QUESTION, metric={"name": "brier"}))


def test_an_honest_certificate_verifies_and_other_data_do_not(certificate):
    assert [*check_arithmetic(certificate), *check_measurements(certificate, csv(scored()), None, Limits())] == []
    assert list(check_measurements(certificate, csv(scored(seed=1)), None, Limits()))


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("bounds.0.bound", 0.1),
        ("bounds.0.empirical", 0.01),
        ("bounds.0.blocks", 10**6),
        ("bounds.1.rho", 0.0),
        ("bounds.1.status", "certified"),
        ("bounds.1.complexity.confidence", 1.0),
        ("comparisons.0.better", False),
        ("groups.1.growth", -1e-6),
        ("headline.bound", 0.1),
        ("delta", 0.001),
        ("shares", 2),
        ("comparisons.1.status", "certified"),
        ("bounds.0.statement", "With 99.9% confidence, all is well."),
        ("summary", "All is well."),
    ],
)
def test_a_changed_field_is_caught(certificate, place, value):
    *parents, last = (int(part) if part.isdigit() else part for part in place.split("."))
    node = forged = certificate.to_dict()
    for parent in parents:
        node = node[parent]
    node[last] = value
    assert list(check_arithmetic(Certificate.parse(forged)))


@pytest.mark.parametrize(("honest", "needs_data"), [({"lag": 20, "rho": 0.5}, False), ({"gamma_ps": 0.1}, True)])
def test_bounds_that_were_made_with_less_dependence_than_the_spec_declares_are_caught(honest, needs_data):
    def declaring(fields):
        return issued(certify(read(scored()), **QUESTION, dependence={"basis": "declared"} | fields))

    forged = declaring({"lag": 10, "rho": 0}).model_copy(update={"spec": declaring(honest).spec})
    assert list(check_measurements(forged, csv(scored()), None, Limits()) if needs_data else check_arithmetic(forged))
