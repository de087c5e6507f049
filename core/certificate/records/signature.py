"""Ed25519 signatures over the RFC 8785 form of a certificate, which no reformatting of its JSON changes."""

import base64
import hashlib
import json
from datetime import datetime
from typing import Any, Literal, Self

import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import Field

from ergocert.core.documents import Document


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def canonical(document: Any) -> bytes:
    """The RFC reads every number as a double, and its library refuses whole ones that are past 2⁵³."""
    return rfc8785.dumps(json.loads(json.dumps(document), parse_int=float))


class PublicKey(Document):
    key_id: str
    algorithm: Literal["Ed25519"] = "Ed25519"
    public_key: str = Field(description="Its 32 bytes, in base64.")
    created_at: datetime | None = None
    retired_at: datetime | None = Field(default=None, description="When a newer key took over. Its signatures stand.")

    @classmethod
    def of(cls, key: Ed25519PrivateKey) -> Self:
        raw = key.public_key().public_bytes_raw()
        return cls(key_id=f"sig_{hashlib.sha256(raw).hexdigest()[:24]}", public_key=_text(raw))


class PublicKeys(Document):
    items: list[PublicKey] = Field(description="Newest first.")
    next: None = None


class Signature(Document):
    algorithm: Literal["Ed25519"] = "Ed25519"
    key_id: str
    signature: str = Field(description="In base64, over the RFC 8785 form of the certificate as it was issued.")

    @classmethod
    def of(cls, document: Any, key: Ed25519PrivateKey) -> Self:
        return cls(key_id=PublicKey.of(key).key_id, signature=_text(key.sign(canonical(document))))

    def is_of(self, document: Any, key: PublicKey) -> bool:
        try:
            public = Ed25519PublicKey.from_public_bytes(base64.b64decode(key.public_key, validate=True))
            public.verify(base64.b64decode(self.signature, validate=True), canonical(document))
        except (InvalidSignature, ValueError):
            return False
        return True
