"""This defines a mismatch, which is what a failed check reports, and the comparisons that yield one."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ergocert.core.certificate.records.entry import Entry, RequirementResult

TOLERANCE = 1e-9
# Of the metric's range. Another machine's rounding can reorder tied ranks, and so move an estimate of ρ a little.
REDONE_TOLERANCE = 1e-3
# For each basis of dependence, these are the statuses that a long-run bound which stands may have.
STATUSES = {"estimated": ("conditional",), "declared": ("declared",), "finite_state": ("certified", "conditional")}


class Mismatch(NamedTuple):
    """This reports a field of a certificate that a check found to be wrong, and the entry that it is in, if any."""

    field: str  # of the certificate, or of the entry
    message: str
    entry: str | None = None

    def __str__(self) -> str:
        return f"{self.entry}: {self.message}" if self.entry else self.message


def name_of(entry: Entry) -> str:
    """Name an entry for a message: by its target, and its requirement or its predictor, evidence and claim."""
    extra = " against the baseline" if entry.baseline else "" if entry.group is None else f" for {entry.group!r}"
    subject = "/".join(repr(name) for name in (entry.target, entry.candidate) if name is not None)
    if isinstance(entry, RequirementResult):
        return f"{subject}/the requirement {entry.name!r}"
    return f"{subject}/{entry.predictor}/{entry.evidence}/{entry.claim}{extra}"


def within(entry: Entry, mismatches: Iterable[Mismatch]) -> Iterator[Mismatch]:
    """Label each mismatch with the name of the entry that it was found in."""
    return (mismatch._replace(entry=name_of(entry)) for mismatch in mismatches)


def differs(field: str, stated: float | None, found: float, scale: float = 1.0) -> Iterator[Mismatch]:
    """Yield a mismatch if a stated number is missing, or is off by more than rounding on a range of `scale`."""
    if stated is None or not math.isclose(stated, found, rel_tol=TOLERANCE, abs_tol=TOLERANCE * scale):
        yield Mismatch(field, f"`{field}` is stated as {stated}, but comes to {found}.")


def unequal(field: str, stated: object, found: object) -> Iterator[Mismatch]:
    """Yield a mismatch unless the stated value is exactly the one that was found."""
    if stated != found:
        yield Mismatch(field, f"`{field}` is stated as {stated!r}, but comes to {found!r}.")


def check_hash(what: str, stated: str | None, data: bytes) -> Iterator[Mismatch]:
    """Yield a mismatch unless a file has the stated SHA-256. `what` is "data" or "draws"."""
    if (found := hashlib.sha256(data).hexdigest()) != stated:
        field = "draws_sha256" if what == "draws" else "dataset.sha256"
        yield Mismatch(field, f"The {what} file has the SHA-256 {found}, but the certificate names {stated}.")
