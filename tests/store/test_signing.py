import pytest

from ergocert.core.errors import SetupError
from ergocert.store import signing
from ergocert.store.settings import Settings


def test_a_key_is_made_once_for_its_owner_alone(tmp_path):
    first, second = (signing.load_key(Settings(data_dir=tmp_path)).private_bytes_raw() for _ in range(2))
    assert first == second
    assert [(path.name, path.stat().st_mode & 0o777) for path in tmp_path.iterdir()] == [("signing-key.pem", 0o600)]


def test_a_file_that_is_no_key_is_refused_and_kept(tmp_path):
    (path := tmp_path / "key.pem").write_text("a secret of another kind")
    with pytest.raises(SetupError, match="ERGOCERT_SIGNING_KEY_FILE must name an Ed25519 private key"):
        signing.load_key(Settings(signing_key_file=path))
    assert path.read_text() == "a secret of another kind"


def test_a_full_service_with_no_place_for_a_key_goes_on_unsigned(tmp_path):
    (tmp_path / "file").touch()
    assert signing.load_key(Settings(broker_url="redis://", data_dir=tmp_path / "file" / "data")) is None
