"""The commands that work straight from files, with no server and no database."""

from pathlib import Path
from typing import Any

from ergocert.app.cli.terminal import progress_bar
from ergocert.app.library.fitting import check_folders, fit
from ergocert.core.certificate.document import Certificate
from ergocert.core.documents import parse_json
from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.spec import ExternalSpec, Spec
from ergocert.core.verification.verify import Verification, verify


def _read_bounded(path: Path, limits: Limits) -> bytes:
    with path.open("rb") as file:
        return file.read(limits.max_upload_bytes + 1)


def spec_fields(kind: type[Spec | ExternalSpec], path: Path | None, **flags: str | None) -> dict[str, Any]:
    """Flags come before the file. The fields are checked here, so that none can pass for another argument."""
    fields = parse_json(path.read_bytes()) if path else {}
    if not isinstance(fields, dict):
        raise InputError('A spec is a JSON object, such as {"effort": "quick"}.')
    fields |= {name: value for name, value in flags.items() if value is not None}
    for name in ("target", "prediction"):
        if name in flags and name not in fields:
            raise InputError(f"Name the column with --{name}, or as `{name}` in the spec.")
    kind.parse(fields | {"dataset": ""})
    return fields


def fit_file(
    file: Path,
    upload: dict[str, Any],
    fields: dict[str, Any],
    draws: Path | None,
    onnx: Path | None,
    float64: bool,
    report: Path | None,
) -> Certificate:
    check_folders(draws, onnx)
    with progress_bar() as progress:
        fitted = fit(file, upload=upload, report=report, progress=progress, **fields)
    if draws:
        draws.write_bytes(fitted.model.to_safetensors())
    if onnx:
        onnx.write_bytes(fitted.to_onnx(precision="float64" if float64 else "float32"))
    return fitted.certificate


def verify_files(path: Path, data_path: Path | None, draws_path: Path | None, limits: Limits) -> Verification:
    certificate = Certificate.from_stored(parse_json(path.read_bytes()))
    data, draws = (_read_bounded(file, limits) if file else None for file in (data_path, draws_path))
    return verify(certificate, data, draws, limits)
