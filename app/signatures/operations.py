"""These operations find a certificate's signature, and the public keys."""

from ergocert.app.http.pool import Context
from ergocert.core.certificate.records.signature import PublicKeys, Signature
from ergocert.store import certificates, signing
from ergocert.store.database import Database


def signature(context: Context, team: str, certificate_id: str) -> Signature:
    """Return a certificate's signature, signing the certificate first if it has none yet."""
    with context.database.write() as session:
        return certificates.signature_of(session, context.settings, team, certificate_id)


def public_keys(database: Database) -> PublicKeys:
    """Return the service's public signing keys, including the retired ones."""
    with database.read() as session:
        return signing.public_keys(session)
