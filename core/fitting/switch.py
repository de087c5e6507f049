"""Decide whether to switch from a fit to its refit, from their comparison on rows that neither has seen."""

from typing import Literal

from ergocert.core.certificate.conclusions.decisions import overtaken
from ergocert.core.certificate.records.certificate import Findings
from ergocert.core.documents import Document
from ergocert.core.wording import about


class Switch(Document):
    """This says whether to switch to a refit or keep the old fit, and why."""

    decision: Literal["switch", "keep", "undecided"]
    statement: str


def decide(findings: Findings) -> Switch:
    """Decide from a refit's findings whether to switch to it, keep the old fit, or leave that undecided.

    To switch, the refit must be shown better on one target and worse on none, and must not fail its requirements.
    Nor may the old fit have overtaken it on the latest rows.
    """
    entries = [entry for entry in findings.comparisons if entry.predictor == findings.headline.predictor]
    if worse := next((entry for entry in entries if entry.worse), None):
        return Switch(decision="keep", statement=f"Keep the old fit. {worse.statement}")
    if findings.verdict and findings.verdict.state == "failed":
        return Switch(decision="undecided", statement=f"The refit fails its requirements. {findings.verdict.statement}")
    if behind := overtaken(entries):
        return Switch(decision="undecided", statement=f"The refit has lately done worse. {behind.statement}")
    if better := [entry for entry in entries if entry.better]:
        return Switch(decision="switch", statement=f"Switch to the refit. {better[-1].statement}")
    statement = "Neither fit is shown to be better."
    if entries and entries[0].overall and (both := entries[0].both_measured):
        statement += (
            f" From {entries[0].overall.rows:,} back-tested origins, the refit measured {about(both[0])}, "
            f"and the old fit {about(both[1])}."
        )
    return Switch(decision="undecided", statement=statement)
