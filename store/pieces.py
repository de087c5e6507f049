"""This holds the pieces of a running fit that its worker offers to others, such as its folds or one start's runs.

A piece has a lease and a token, as a job has. Its result is one of the fit's checkpoints, and its row then goes. The
fit's own worker does every piece that nobody else finished, so a lost or failed helper costs only time.
"""

import secrets
from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, Select, delete, or_, select, update
from sqlalchemy.orm import Session

from ergocert.store.database import clock
from ergocert.store.tables import Piece, StoredFit


def offer(session: Session, fit: StoredFit, names: Iterable[str]) -> None:
    """Offer these pieces of a fit, apart from any that are on offer already. The caller must hold the fit's row."""
    offered = set(session.scalars(select(Piece.name).where(Piece.fit_id == fit.id)))
    session.add_all(Piece(fit_id=fit.id, name=name) for name in names if name not in offered)


def withdraw(session: Session, fit: StoredFit, name: str) -> bool:
    """End the offer of a piece, so that the fit's own worker may do it. Return False while another worker holds it."""
    this = (Piece.fit_id == fit.id) & (Piece.name == name)
    session.execute(delete(Piece).where(this, or_(Piece.token.is_(None), Piece.lease_until < clock(session))))
    return session.scalar(select(Piece.name).where(this)) is None


def on_offer(device: str) -> Select[Piece, StoredFit]:
    """Select the pieces that nobody has tried, with their fits, for the kind of device that runs those fits.

    A piece whose helper was lost is left to the fit's own worker, lest it bring down one worker after another.
    """
    joined = select(Piece, StoredFit).join(StoredFit, StoredFit.id == Piece.fit_id)
    return joined.where(Piece.token.is_(None), StoredFit.device == device, StoredFit.backend.is_not(None))


def claim_next(session: Session, device: str, lease_seconds: float) -> tuple[Piece, StoredFit] | None:
    """Claim a piece of the oldest fit that offers one, and return it with that fit, or None if there is none."""
    first = on_offer(device).order_by(StoredFit.number, Piece.name.desc()).limit(1)
    if (found := session.execute(first.with_for_update(skip_locked=True, of=Piece)).first()) is None:
        return None
    piece, fit = found
    piece.token, piece.lease_until = secrets.token_hex(16), session.scalar(select(clock(session) + lease_seconds))
    return piece, fit


def _is_held(claimed: Piece) -> ColumnElement[bool]:
    """Select a piece's row, if it still has this claim's token."""
    return (Piece.fit_id == claimed.fit_id) & (Piece.name == claimed.name) & (Piece.token == claimed.token)


def _fenced(session: Session, claimed: Piece, **values: Any) -> bool:
    """Update a piece's row only if this claim still holds it, and say whether it did."""
    return session.scalar(update(Piece).where(_is_held(claimed)).values(**values).returning(Piece.name)) is not None


def renew(session: Session, claimed: Piece, lease_seconds: float) -> bool:
    """Extend a piece's lease. Return False if this claim no longer holds it."""
    return _fenced(session, claimed, lease_until=clock(session) + lease_seconds)


def lock(session: Session, claimed: Piece) -> bool:
    """Lock a piece and its fit for the rest of this transaction. Return False if this claim no longer holds it."""
    session.execute(select(StoredFit.id).where(StoredFit.id == claimed.fit_id).with_for_update())
    return _fenced(session, claimed, token=claimed.token)


def release(session: Session, claimed: Piece) -> None:
    """Put a piece on offer again."""
    _fenced(session, claimed, token=None, lease_until=None)


def finish(session: Session, claimed: Piece) -> None:
    """Remove a piece, whether or not it was done. The fit's own worker then finds its checkpoint, or does it itself."""
    session.execute(delete(Piece).where(_is_held(claimed)))


def clear(session: Session, fit: StoredFit) -> None:
    """Remove all of a fit's pieces, which stops the workers that hold them."""
    session.execute(delete(Piece).where(Piece.fit_id == fit.id))
