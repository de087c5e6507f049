"""Finding a signature, and the keys."""

from ergocert.core.certificate.signature import PublicKeys, Signature
from ergocert.store import certificates, signing
from ergocert.store.database import Database
from ergocert.store.settings import Settings


def signature(database: Database, settings: Settings, team: str, certificate_id: str) -> Signature:
    with database.write() as session:
        return certificates.signature_of(session, settings, team, certificate_id)


def public_keys(database: Database) -> PublicKeys:
    with database.read() as session:
        return signing.public_keys(session)
