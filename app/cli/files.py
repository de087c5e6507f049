"""The commands that work straight from files, with no server and no database."""

import json
from pathlib import Path
from typing import Any

from ergocert.app.cli.terminal import note, progress_bar
from ergocert.app.library.fitting import check_folders, fit, fit_and_forecast
from ergocert.core.certificate.document import Certificate
from ergocert.core.documents import parse_json
from ergocert.core.errors import InputError
from ergocert.core.model.forecast import path_csv
from ergocert.core.spec import ExternalSpec, Spec
from ergocert.core.spreadsheet import as_csv, flattened


def spec_fields(kind: type[Spec | ExternalSpec], path: Path | None, gate: bool, **flags: Any) -> dict[str, Any]:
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


def forecast_flags(
    steps: int | None, every: int | None, level: float | None, seasons: list[float] | None
) -> dict[str, Any]:
    interval = None if level is None else {"level": level}
    return {"steps": steps, "every": every, "interval": interval, "seasons": seasons or None}


def write_series(certificate: Certificate, path: Path | None) -> None:
    if path:
        records = [flattened(one.to_dict()) for one in certificate.series or []]
        path.write_text(as_csv(records), encoding="utf-8", newline="")


def forecast_file(
    file: Path,
    upload: dict[str, Any],
    fields: dict[str, Any],
    output: Path | None,
    as_json: bool,
    report: Path | None,
    folder: Path | None,
) -> None:
    """The certificate's summary goes to the terminal, so that what is printed is the path alone."""
    check_folders(output)
    with progress_bar() as progress:
        fitted, answer = fit_and_forecast(file, upload, report, progress, fields)
    if folder:
        fitted.save(folder)
    certificate = fitted.certificate
    warnings = (f"Warning: {warning}" for warning in certificate.warnings if warning not in certificate.summary)
    note("\n".join([certificate.summary, *warnings, ""]))
    text = json.dumps(answer, indent=2) + "\n" if as_json else path_csv(answer["path"]).replace("\r\n", "\n")
    if output:
        output.write_text(text, encoding="utf-8")
    else:
        print(text, end="")
