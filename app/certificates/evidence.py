"""These operations give out a certificate's evidence, a piece at a time, so that no process holds a large one."""

from typing import NamedTuple

from sqlalchemy.orm import Session

from ergocert.app.certificates.schemas import EvidenceQuery
from ergocert.app.http.pool import Context
from ergocert.core.errors import InputError
from ergocert.core.evidence.file import StoredEvidence, csv_heading, csv_lines, to_parquet
from ergocert.core.evidence.listing import series_names
from ergocert.core.tables.panel import Panel
from ergocert.store import certificates, records
from ergocert.store.tables import StoredCertificate

_PIECE_BYTES, _PIECE_GROUPS = 2**24, 2


class Piece(NamedTuple):
    """This is one piece of a download, with the number of the next piece if there is one."""

    content: bytes
    following: int | None


def _picked(session: Session, team: str, certificate_id: str, picks: list[str]) -> list[str]:
    """Name the series that match every pick, as the evidence names them."""
    if not (scores := records.get(session, StoredCertificate, team, certificate_id).document.get("series")):
        raise InputError("`series` picks among many series, and this certificate is of one.", fields=["series"])
    panel = Panel(list(scores[0]["series"]), [tuple(one["series"].values()) for one in scores])
    return [name for name, is_picked in zip(series_names(panel), panel.matching(picks), strict=True) if is_picked]


def piece(context: Context, team: str, certificate_id: str, query: EvidenceQuery, number: int) -> Piece:
    """Return one piece of a certificate's evidence. The pieces from number 0 on make the whole file.

    Raises:
        ConflictError: The certificate has no evidence.
        InputError: The query picks no series of the certificate.
    """
    with context.database.read() as session:
        file = certificates.open_evidence(session, team, certificate_id)
        if query.format == "parquet" and not query.series:
            file.seek(number * _PIECE_BYTES)
            return Piece(file.read(_PIECE_BYTES), number + 1 if file.read(1) else None)
        stored = StoredEvidence(file, _picked(session, team, certificate_id, query.series) if query.series else None)
        if query.format == "parquet":
            return Piece(to_parquet(stored.read(stored.groups)), None)
        remaining = stored.groups[number * _PIECE_GROUPS :]
        table = stored.read(remaining[:_PIECE_GROUPS])
    content = b"".join([b"" if number else csv_heading(table.column_names), *csv_lines(table)])
    return Piece(content, number + 1 if remaining[_PIECE_GROUPS:] else None)
