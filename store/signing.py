"""This manages the key that signs certificates. Its file is read for each signature, so a new one needs no restart."""

import logging
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import select
from sqlalchemy.orm import Session

from ergocert.core.certificate.records.signature import PublicKey, PublicKeys, Signature
from ergocert.core.errors import SetupError
from ergocert.store.database import upsert
from ergocert.store.settings import Settings
from ergocert.store.tables import Json, SigningKey, now

logger = logging.getLogger(__name__)


def key_file(settings: Settings) -> Path:
    """Give the path of the private key's PEM file, which by default is in the data folder."""
    return settings.signing_key_file or settings.data_dir / "signing-key.pem"


def _write_new(path: Path, place: Callable[[str, Path], None]) -> None:
    """Generate a private key in a file that only its owner can read, and put it whole at `path` by calling `place`."""
    pem = Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        (draft := Path(folder, path.name)).touch(0o600)
        draft.write_bytes(pem)
        place(str(draft), path)


def _unusable(path: Path, cause: object) -> SetupError:
    """Make the error that says why the signing key's file cannot be used."""
    return SetupError(
        f"The signing key {path} cannot be used: {cause}. ERGOCERT_SIGNING_KEY_FILE must name an Ed25519 private key "
        "in PEM with no password, or a place where one can be made."
    )


def load_key(settings: Settings) -> Ed25519PrivateKey | None:
    """Read the private signing key, making it first if there is none. Raise `SetupError` if it is unusable.

    A service with a broker that names no key file, and can write none, gets None and does not sign.
    """
    path = key_file(settings)
    try:
        if not path.exists():
            # Of processes that start together, the first wins.
            with suppress(FileExistsError):
                _write_new(path, os.link)
        key = serialization.load_pem_private_key(path.read_bytes(), None)
    except (OSError, ValueError, TypeError, UnsupportedAlgorithm) as error:
        if isinstance(error, OSError) and settings.broker_url and not settings.signing_key_file:
            return None
        raise _unusable(path, error) from None
    if not isinstance(key, Ed25519PrivateKey):
        raise _unusable(path, "it is of another kind")
    return key


def _publish(session: Session, key: Ed25519PrivateKey) -> PublicKey:
    """Add a key's public half to the listed keys if it is not there yet, and return it."""
    public = PublicKey.of(key)
    row = upsert(session, SigningKey).values(id=public.key_id, public_key=public.public_key, created_at=now())
    session.execute(row.on_conflict_do_nothing())
    return public


def start(session: Session, settings: Settings) -> None:
    """Load and publish the signing key as a process starts, so that a bad key stops it before any certificate."""
    if key := load_key(settings):
        _publish(session, key)
    if settings.broker_url and not settings.signing_key_file:
        outcome = "each host signs with a key of its own" if key else "this process does not sign"
        logger.warning("ERGOCERT_SIGNING_KEY_FILE is not set, so %s.", outcome)


def rotate(session: Session, settings: Settings) -> PublicKey:
    """Replace the signing key with a new one, and return its public half.

    The old private key is gone. Its public half stays listed, so its signatures still verify.
    """
    try:
        _write_new(path := key_file(settings), os.replace)
    except OSError as error:
        raise _unusable(path, error) from None
    key = load_key(settings)
    assert key is not None
    return _publish(session, key)


def sign(session: Session, settings: Settings, document: Json) -> Json | None:
    """Sign a certificate's JSON and return the signature's JSON, or None if this process has no key."""
    if (key := load_key(settings)) is None:
        return None
    _publish(session, key)
    return Signature.of(document, key).to_dict()


def public_keys(session: Session) -> PublicKeys:
    """List every published signing key, newest first. Each is retired from the time that the next was made."""
    found = session.scalars(select(SigningKey).order_by(SigningKey.created_at.desc())).all()
    return PublicKeys(
        items=[
            PublicKey(key_id=key.id, public_key=key.public_key, created_at=key.created_at, retired_at=retired_at)
            for key, retired_at in zip(found, [None, *(key.created_at for key in found)], strict=False)
        ]
    )
