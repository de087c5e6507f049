"""The commands that work straight from files, with no server and no database."""

from pathlib import Path
from typing import Any

from ergocert.app.cli.terminal import progress_bar
from ergocert.app.library.fitting import check_folders, fit
from ergocert.core.certificate.document import Certificate
from ergocert.core.documents import parse_json
from ergocert.core.errors import InputError
from ergocert.core.spec import ExternalSpec, Spec


def spec_fields(
    kind: type[Spec | ExternalSpec], path: Path | None, gate: bool, **flags: str | int | None
) -> dict[str, Any]:
    """Flags come before the file. The fields are checked here, so that none can pass for another argument."""
    fields = parse_json(path.read_bytes()) if path else {}
    if not isinstance(fields, dict):
        raise InputError('A spec is a JSON object, such as {"effort": "quick"}.')
    fields |= {name: value for name, value in flags.items() if value is not None}
    for name in ("target", "prediction"):
        # Some metrics need neither, and the spec itself says which.
        if name in flags and name not in fields and "metric" not in fields:
            raise InputError(f"Name the column with --{name}, or as `{name}` in the spec.")
    spec = kind.parse(fields | {"dataset": ""})
    if gate and not spec.requirements:
        raise InputError("--gate follows the verdict, and with no `requirements` in the spec there is none.")
    fields["target"] = spec.target
    return fields


def fit_file(
    file: Path,
    upload: dict[str, Any],
    fields: dict[str, Any],
    draws: Path | None,
    onnx: Path | None,
    float64: bool,
    report: Path | None,
    folder: Path | None,
) -> Certificate:
    check_folders(draws, onnx)
    with progress_bar() as progress:
        fitted = fit(file, upload=upload, report=report, progress=progress, **fields)
    if folder:
        fitted.save(folder)
    if draws:
        draws.write_bytes(fitted.model.to_safetensors())
    if onnx:
        onnx.write_bytes(fitted.to_onnx(precision="float64" if float64 else "float32"))
    return fitted.certificate
