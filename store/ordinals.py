"""This counts the certificates that a team has had on the same rows, since picking the best of them multiplies δ."""

import hashlib

from sqlalchemy import and_, func, select, union
from sqlalchemy.orm import Session

from ergocert.core.evidence.fingerprint import Fingerprints
from ergocert.store.database import upsert
from ergocert.store.tables import Dataset, Fingerprint, Ordinal


def count_another(session: Session, dataset: Dataset, fingerprints: Fingerprints, target: str) -> int:
    """Record one more certificate for a target, and return how many the team has had on its rows, this one included.

    That counts those for the same file and target, and those for any other that shares its rows.
    """
    key = {"file_sha256": dataset.sha256, "target_sha256": hashlib.sha256(target.encode()).hexdigest()}
    row, numbers = {"team": dataset.team, **key}, fingerprints[target]
    counted = upsert(session, Ordinal).values(**row, issued=1)
    session.execute(counted.on_conflict_do_update(index_elements=list(row), set_={"issued": Ordinal.issued + 1}))
    if numbers:
        session.execute(
            upsert(session, Fingerprint).on_conflict_do_nothing(), [row | {"number": one} for one in numbers]
        )
    sharing = select(Fingerprint.file_sha256, Fingerprint.target_sha256).where(
        Fingerprint.team == dataset.team, Fingerprint.number.in_(numbers)
    )
    keys = union(sharing, select(Ordinal.file_sha256, Ordinal.target_sha256).filter_by(**row)).subquery()
    same = and_(*(getattr(Ordinal, name) == keys.c[name] for name in key))
    return int(
        session.scalar(select(func.sum(Ordinal.issued)).join(keys, same).where(Ordinal.team == dataset.team)) or 0
    )
