import pytest

import ergocert
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.limits import Limits
from ergocert.core.verification.arithmetic import check_arithmetic
from ergocert.core.verification.measurements import certify_again, check_measurements
from ergocert.core.verification.mismatch import name_of
from ergocert.core.verification.verify import verify
from tests.support.newer import with_new_fields
from tests.support.samples import certify, csv, issued, read, scored

QUESTION = {"target": "defaulted", "prediction": "score", "baseline": {"column": "old_score"}, "by": "region"}
DATA = csv(scored())


@pytest.fixture(scope="module")
def certificate():
    return issued(certify(read(DATA), **QUESTION, metric={"name": "brier"}), DATA)


def places(mismatches):
    return {(mismatch.entry, mismatch.field) for mismatch in mismatches}


def test_an_honest_certificate_verifies_and_other_data_do_not(certificate):
    assert verify(certificate, DATA, None, Limits()).mismatches == []
    other = csv(scored(seed=1))
    assert places(verify(certificate, other, None, Limits()).mismatches) == {(None, "dataset.sha256")}
    assert (name_of(certificate.bounds[0]), "empirical") in places(
        check_measurements(certificate, *certify_again(certificate, other, None, Limits(), None))
    )


@pytest.mark.parametrize(
    ("place", "value", "field"),
    [
        ("bounds.0.bound", 0.1, "bound"),
        ("bounds.0.empirical", 0.01, "empirical"),
        ("bounds.0.lower", 0.13, "lower"),
        ("bounds.0.blocks", 10**6, "blocks"),
        ("bounds.0.delta", 0.05, "delta"),
        ("bounds.0.derivations.0.mean", 0.01, "growth"),
        ("bounds.0.derivations.0.blocks", 10**6, "bound"),
        ("bounds.0.derivations.0.tilt_centre", 0.125, "tilt_centre"),
        ("bounds.1.derivations.0.rho", 0.0, "rho"),
        ("bounds.1.derivations.0.histogram.weights.0", 0.9, "derivations"),
        ("bounds.1.derivations.1.value", 0.2, "lower"),
        ("comparisons.1.overall.value", 0.1, "better"),
        ("bounds.0.derivations.0.weight", 0.5, "bound"),
        ("comparisons.1.skill", 0.9, "skill"),
        ("comparisons.1.worse", True, "worse"),
        ("bounds.1.rho", 0.0, "rho"),
        ("bounds.1.status", "certified", "status"),
        ("bounds.1.derivations.0.complexity.confidence", 1.0, "complexity.confidence"),
        ("comparisons.0.better", False, "better"),
        ("groups.1.derivations.0.growth", -1e-6, "growth"),
        ("headline.bound", 0.1, "headline"),
        ("delta", 0.001, "delta"),
        ("shares", 2, "shares"),
        ("comparisons.1.status", "certified", "status"),
    ],
)
def test_a_changed_field_is_caught_and_named(certificate, place, value, field):
    *parents, last = (int(part) if part.isdigit() else part for part in place.split("."))
    node = forged = certificate.to_dict()
    for parent in parents:
        node = node[parent]
    node[last] = value
    entry = name_of(getattr(certificate, parents[0])[parents[1]]) if len(parents) > 1 else None
    assert (entry, field) in places(check_arithmetic(Certificate.parse(forged)))


def test_a_changed_sentence_is_no_mismatch_and_the_figures_are_told_in_its_place(certificate):
    found = ergocert.verify(certificate.to_dict() | {"summary": "All is well."})
    assert found.mismatches == []
    assert certificate.leading.statement in found.unchecked[-1]


@pytest.mark.parametrize(
    ("honest", "data", "field"),
    [({"lag": 20, "rho": 0.5}, None, "rho"), ({"gamma_ps": 0.1}, DATA, "bound")],
    ids=["lag", "gap"],
)
def test_bounds_that_were_made_with_less_dependence_than_the_spec_declares_are_caught(honest, data, field):
    def declaring(fields):
        return issued(certify(read(DATA), **QUESTION, dependence={"basis": "declared"} | fields), DATA)

    forged = Certificate.parse(declaring({"lag": 10, "rho": 0}).to_dict() | {"spec": declaring(honest).spec})
    assert (name_of(forged.bounds[1]), field) in places(verify(forged, data, None, Limits()).mismatches)


def test_a_newer_certificate_verifies_and_its_new_fields_are_said_to_be_unchecked(certificate):
    newer = Certificate.from_stored(stored := with_new_fields(certificate.to_dict()))
    mismatches, checked, (unchecked,), _ = verify(newer, DATA, None, Limits())
    assert (mismatches, checked[-1]) == ([], "its measured losses")
    assert all(f"'{path}added_later'" in unchecked for path in ("", "spec.metric.", "bounds.complexity."))
    assert newer.to_dict() == stored


@pytest.mark.parametrize(
    ("forge", "field"),
    [
        (lambda forged: forged["verdict"].update(state="passed"), "verdict.state"),
        (lambda forged: forged["verdict"]["requirements"][0].update(state="passed"), "state"),
        (lambda forged: forged["verdict"]["requirements"][0].update(at_most=0.5), "at_most"),
        (lambda forged: forged["verdict"]["requirements"].pop(0), "verdict"),
        (lambda forged: forged.update(verdict=None), "verdict"),
        (lambda forged: forged["verdict"]["requirements"][1]["metric"].update(name="error_rate"), "metric"),
    ],
)
def test_a_changed_verdict_is_caught_and_named(forge, field):
    asked = [{"at_most": 0.05}, {"metric": "brier", "at_most": 0.3}]
    forged = issued(certify(read(DATA), **QUESTION, requirements=asked), DATA).to_dict()
    assert verify(Certificate.parse(forged), DATA, None, Limits()).mismatches == []
    forge(forged)
    assert field in {mismatch.field for mismatch in check_arithmetic(Certificate.parse(forged))}
