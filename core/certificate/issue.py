"""This turns findings into a certificate, and numbers it among those issued for the same data."""

from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import version

from ergocert.core.certificate.records.certificate import CERTIFICATE_FORMAT, Certificate, DatasetFacts, Findings
from ergocert.core.certificate.words.summary import with_ordinal
from ergocert.core.wording import percent, upper


def _ordinal_warning(ordinal: int, delta: float) -> str:
    """Warn that picking the best of several certificates for the same rows multiplies δ."""
    chance = upper(min(100.0, round(100 * ordinal * delta, 12)))
    return (
        f"This is certificate number {ordinal:,} for some or all of these rows. If the best of them is picked, the "
        f"chance that it is wrong can be up to {chance}%, not {percent(delta)}."
    )


def issue(
    findings: Findings, certificate_id: str, fit: str | None, dataset: DatasetFacts, count: Callable[[str], int]
) -> Certificate:
    """Make a certificate from findings, adding its id, data set, time of issue and ordinal.

    `count` records one more certificate for a target, and returns how many share rows with it, this one included. If
    that is more than one, the certificate gets a warning.
    """
    fields = findings.to_dict()
    # In one order, so that two transactions never wait for each other's counts.
    if (ordinal := max(map(count, sorted(findings.resolved_spec.targets)))) > 1:
        warning = _ordinal_warning(ordinal, findings.delta)
        fields |= {
            "summary": with_ordinal(findings.summary, ordinal, warning),
            "warnings": [*findings.warnings, warning],
        }
    origin = {"id": certificate_id, "format": CERTIFICATE_FORMAT, "fit": fit, "dataset": dataset.to_dict()}
    return Certificate.model_validate(
        fields | origin | {"ordinal": ordinal, "issued_at": datetime.now(UTC), "software": version("ergocert")}
    )
