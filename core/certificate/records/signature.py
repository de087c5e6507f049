"""Certificates are signed with Ed25519 over their RFC 8785 form, which no reformatting of their JSON changes."""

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
    """Encode bytes as base64 text."""
    return base64.b64encode(data).decode()


def canonical(document: Any) -> bytes:
    """Serialise a JSON document to its canonical RFC 8785 bytes, which are what is signed.

    Integers become floats first, since the RFC reads every number as a double and its library refuses those past 2⁵³.
    """
    return rfc8785.dumps(json.loads(json.dumps(document), parse_int=float))


class PublicKey(Document):
    """This is the public half of a signing key, with which anyone can check a certificate's signature."""

    key_id: str
    algorithm: Literal["Ed25519"] = "Ed25519"
    public_key: str = Field(description="Its 32 bytes, in base64.")
    created_at: datetime | None = None
    retired_at: datetime | None = Field(default=None, description="When a newer key took over. Its signatures stand.")

    @classmethod
    def of(cls, key: Ed25519PrivateKey) -> Self:
        """Derive the public key of a private one. Its id comes from a hash of its bytes."""
        raw = key.public_key().public_bytes_raw()
        return cls(key_id=f"sig_{hashlib.sha256(raw).hexdigest()[:24]}", public_key=_text(raw))


class PublicKeys(Document):
    """This lists the service's public signing keys, including retired ones."""

    items: list[PublicKey] = Field(description="Newest first.")
    next: None = None


class Signature(Document):
    """This is a certificate's signature, with the id of the key that made it."""

    algorithm: Literal["Ed25519"] = "Ed25519"
    key_id: str
    signature: str = Field(description="In base64, over the RFC 8785 form of the certificate as it was issued.")

    @classmethod
    def of(cls, document: Any, key: Ed25519PrivateKey) -> Self:
        """Sign a JSON document with a private key."""
        return cls(key_id=PublicKey.of(key).key_id, signature=_text(key.sign(canonical(document))))

    def is_of(self, document: Any, key: PublicKey) -> bool:
        """Say whether this is a valid signature of the document under the given public key."""
        try:
            public = Ed25519PublicKey.from_public_bytes(base64.b64decode(key.public_key, validate=True))
            public.verify(base64.b64decode(self.signature, validate=True), canonical(document))
        except (InvalidSignature, ValueError):
            return False
        return True
