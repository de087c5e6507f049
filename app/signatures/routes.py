"""These routes serve /v1/certificates/{id}/signature and /v1/signing-keys."""

from fastapi import APIRouter

from ergocert.app.http.dependencies import Service, Team
from ergocert.app.signatures import operations
from ergocert.core.certificate.records.signature import PublicKeys, Signature

router = APIRouter(prefix="/v1", tags=["certificates"])


@router.get("/certificates/{certificate_id}/signature")
async def get_signature(service: Service, team: Team, certificate_id: str) -> Signature:
    """Get a certificate's signature.

    Check it offline with `ergocert verify CERTIFICATE.json --signature FILE --keys FILE`.
    """
    return await service.quick_pool.store(operations.signature, team, certificate_id)


@router.get("/signing-keys")
def list_signing_keys(service: Service) -> PublicKeys:
    """List the public keys that check signatures, including the retired ones. This needs no API key."""
    return operations.public_keys(service.database)
