"""This runs every check of a certificate that the files at hand allow."""

from typing import Any, NamedTuple

from ergocert.core.certificate.assembly.verdict import verdict_of
from ergocert.core.certificate.records.certificate import CERTIFICATE_FORMAT, Certificate
from ergocert.core.certificate.records.signature import PublicKeys, Signature
from ergocert.core.certificate.words.statements import statement
from ergocert.core.errors import InputError, quote
from ergocert.core.evidence.file import read_evidence
from ergocert.core.forecasters.earlier_fit import BaselineFit
from ergocert.core.limits import Limits
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.clock import Clock
from ergocert.core.verification import format_1, outdated
from ergocert.core.verification.arithmetic import check_arithmetic
from ergocert.core.verification.evidence import check_evidence, unchecked_by_evidence
from ergocert.core.verification.leaderboard import check_again, check_validation
from ergocert.core.verification.measurements import (
    certify_again,
    check_measurements,
    check_plain_scores,
    check_table_hash,
    stored_table,
)
from ergocert.core.verification.mismatch import Mismatch, check_hash


class Verification(NamedTuple):
    """This says what verifying a certificate found wrong or outdated, and what was and was not checked."""

    mismatches: list[Mismatch]
    checked: list[str]
    unchecked: list[str]  # a sentence for each
    outdated: list[str]  # an older certificate's conclusions that would not be drawn today


def _check_data(certificate: Certificate, data: bytes) -> tuple[bytes | Table, Verification]:
    """Check that `data` is the certificate's, and give the file or the stored table on which to measure it."""
    stated, checked = certificate.dataset.sha256, ["the hash of the data"]
    if certificate.dataset.parent is not None:
        table = stored_table(data)
        return data if table is None else table, Verification(list(check_table_hash(stated, table)), checked, [], [])
    mismatches = list(check_hash("data", stated, data))
    # An earlier release may have read the file in another way. The stored table is what that release saw.
    if mismatches and certificate.format < CERTIFICATE_FORMAT and (table := stored_table(data)) is not None:
        caveat = "The data's hash was not checked, so nothing proves that this table came from the certified file."
        return table, Verification([], [], [caveat], [])
    return data, Verification(mismatches, checked, [], [])


def _with_data(
    certificate: Certificate, data: bytes | Table, draws: bytes | None, limits: Limits, baseline_fit: BaselineFit | None
) -> Verification:
    """Certify again from the data and compare. For an older format, compare only its scores and conclusions."""
    is_current = certificate.format == CERTIFICATE_FORMAT
    try:
        pairs = list(
            zip(certificate.by_target(), certify_again(certificate, data, draws, limits, baseline_fit), strict=False)
        )
    except InputError as error:
        if is_current:
            raise
        refusal = f"Today its data and spec would be refused. {error}"
        return Verification(
            [], [], ["The measured losses were not checked."], [refusal, *outdated.by_its_own_figures(certificate)]
        )
    if is_current:
        ranked = list(check_again(certificate, pairs[0][1]))
        if certificate.candidates:
            pairs = list(zip(certificate.by_candidate(), pairs[0][1].by_candidate(), strict=False))
        mismatches = ranked or [found for pair in pairs for found in check_measurements(*pair)]
        mismatches += [found for view, redone in pairs for found in check_validation(view, dict(redone))]
        return Verification(mismatches, ["its measured losses"], [], [])
    mismatches = [found for pair in pairs for found in check_plain_scores(*pair)]
    if mismatches and not isinstance(data, Table):
        advice = "Its release may have read this file in another way. Try the file from GET /v1/datasets/{id}/table."
        mismatches.append(Mismatch("data", advice))
    return Verification(
        mismatches,
        ["its plain scores"],
        [f"Its bounds were made by the rules of format {certificate.format}, and were not made again from the data."],
        [sentence for pair in pairs for sentence in outdated.beside_todays(*pair)],
    )


def _with_evidence(certificate: Certificate, evidence: bytes) -> list[Mismatch]:
    """Check a certificate against a file of evidence. Raise `InputError` if the certificate names no such file."""
    if certificate.evidence_sha256 is None or certificate.evidence_layout is None:
        raise InputError(certificate.why_no_evidence, fields=["evidence"])
    try:
        table = read_evidence(evidence, certificate.resolved_spec.is_of_classes)
    except InputError as error:
        return [Mismatch("evidence", str(error))]
    return list(check_evidence(certificate, table))


def verify(
    certificate: Certificate,
    data: bytes | None,
    draws: bytes | None,
    limits: Limits,
    baseline_fit: BaselineFit | None = None,
    evidence: bytes | None = None,
) -> Verification:
    """Check a certificate's arithmetic, and where its files are given, their hashes and its measured losses.

    `data` is the data set's file, and `draws` is a fit's safetensors file. `baseline_fit` is the fit that it was
    compared with, if any. The losses are measured only if all the files that it needs are given and nothing else is
    wrong. `evidence` is the file of its counted predictions, from which its held-out entries are redone with no other
    file. The signature is left to `verify_signature`.

    Raises:
        InputError: The certificate has today's format, but its data and spec are refused.
    """
    check = format_1.check_arithmetic if certificate.format == 1 else check_arithmetic
    mismatches, checked, unchecked = list(check(certificate)), ["its arithmetic"], []
    if unknown := certificate.unknown_fields():
        unchecked.append(f"These fields need a newer Ergocert, and were not checked: {', '.join(map(quote, unknown))}.")
    if evidence is not None and not mismatches:
        mismatches += _with_evidence(certificate, evidence)
        checked += ["the hash of the evidence", "its held-out bounds and scores"]
    if certificate.renews and data is not None:
        raise InputError("A renewal is made from observations too, and not from one file. Give --evidence.")
    rows: bytes | Table | None = None
    if data is not None:
        rows, found = _check_data(certificate, data)
        mismatches, checked, unchecked = (
            mismatches + found.mismatches,
            checked + found.checked,
            unchecked + found.unchecked,
        )
    if draws is not None:
        mismatches += check_hash("draws", certificate.draws_sha256, draws)
        checked.append("the hash of the draws")
    rival = certificate.baseline_fit
    if rival and baseline_fit and baseline_fit.facts.draws_sha256 != rival.draws_sha256:
        mismatches.append(Mismatch("baseline_fit", "The baseline is another fit than the one that was compared."))
    needed = {"--data": (True, data), "--draws": (certificate.draws_sha256, draws), "--baseline": (rival, baseline_fit)}
    if rows is None and evidence is not None:
        unchecked += unchecked_by_evidence(certificate)
    elif certificate.renews:
        unchecked.append("The measured losses were not checked. Give --evidence for that.")
    elif rows is None or any(is_needed and given is None for is_needed, given in needed.values()):
        flags = " and ".join(flag for flag, (is_needed, _) in needed.items() if is_needed)
        also = "" if certificate.format == CERTIFICATE_FORMAT else ", and to judge it fully by today's rules"
        unchecked.append(f"The measured losses were not checked. Give {flags} for that{also}.")
    elif not mismatches:
        found = _with_data(certificate, rows, draws, limits, baseline_fit)
        return found._replace(checked=checked + found.checked, unchecked=unchecked + found.unchecked)
    return Verification(mismatches, checked, unchecked, outdated.by_its_own_figures(certificate))


def unsigned_note(certificate: Certificate) -> str:
    """Warn that a certificate's sentences were not checked, and restate its verdict or headline from its figures.

    Only a signature covers the sentences.
    """
    view, verdict = certificate.by_target()[0], verdict_of(certificate.requirements, certificate.delta)
    headline = statement(view.resolved_spec, view.metric.to_metric(), view.leading, Clock(kind="index"))
    said = verdict.statement if verdict else headline
    return f"Its sentences were not checked, since only its signature covers them. Its figures say: {said}"


def verify_signature(document: Any, signature: Signature, keys: PublicKeys) -> Verification:
    """Check that a certificate was signed by one of the given keys, and has not changed since.

    `document` is the JSON as it stands in its file, since reading it as a record could drop a change.
    """
    if (key := next((key for key in keys.items if key.key_id == signature.key_id), None)) is None:
        return Verification(
            [Mismatch("signature", f"The key {quote(signature.key_id)} is not among the keys.")], [], [], []
        )
    if not signature.is_of(document, key):
        reason = "The signature is not of this certificate: one of them was changed, or they do not belong together."
        return Verification([Mismatch("signature", reason)], [], [], [])
    retired = f", which was retired on {key.retired_at:%F}" if key.retired_at else ""
    return Verification([], [f"its signature by the key {quote(key.key_id)}{retired}"], [], [])
