"""This module does the work of the commands that read files, with no server and no database."""

import json
from pathlib import Path
from typing import Any

from ergocert.app.cli.terminal import note, progress_bar
from ergocert.app.library.fitted import load
from ergocert.app.library.fitting import check_folders, fit, fit_and_forecast, forecast_file_with
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.documents import parse_json
from ergocert.core.errors import InputError, quote
from ergocert.core.metrics.catalogue import NAMES
from ergocert.core.model.forecast import Forecast, ForecastOptions, path_csv
from ergocert.core.spec import ExternalSpec, Spec
from ergocert.core.spreadsheet import as_csv, flattened

_MOST_NOTES = 3


def _in_full(name: str, value: Any) -> Any:
    """Write a field that has a short form, such as a metric's bare name, as the object that it stands for."""
    if name == "metric":
        metric = value if isinstance(value, dict) else {"name": value}
        return metric | {"name": NAMES.get(str(metric["name"]).lower(), metric["name"])} if "name" in metric else metric
    return {"column": value} if name == "prediction" and isinstance(value, str) else value


def _joined(name: str, in_file: Any, in_flag: Any) -> Any:
    """Give a field that both the spec file and a flag set, with all that either said. A contradiction is refused."""
    if in_file is None or in_file == in_flag:
        return in_flag
    if name == "prediction" and isinstance(in_file, list) and isinstance(in_flag, str):
        in_flag = [in_flag]
    if isinstance(in_file, list) and isinstance(in_flag, list):
        return in_file + [item for item in in_flag if item not in in_file]
    ours, theirs = _in_full(name, in_file), _in_full(name, in_flag)
    are_parts = name in ("metric", "interval") and isinstance(ours, dict)
    if ours == theirs or (are_parts and ours | theirs == theirs | ours):
        return ours | theirs
    flag = "--auto" if name == "inputs" else f"--{name.replace('_', '-')}"
    raise InputError(
        f"{flag} sets `{name}` to {json.dumps(in_flag):.60}, but the spec file has {json.dumps(in_file):.60}. "
        "Give it in one place.",
        fields=[name],
    )


def spec_fields(kind: type[Spec | ExternalSpec], path: Path | None, gate: bool, **flags: Any) -> dict[str, Any]:
    """Join the spec file and the flags, and check the result, so that no field can pass for another argument."""
    fields = parse_json(path.read_bytes()) if path else {}
    if not isinstance(fields, dict):
        raise InputError('A spec is a JSON object, such as {"effort": "quick"}.')
    fields |= {name: _joined(name, fields.get(name), value) for name, value in flags.items() if value is not None}
    for name in ("target", "prediction"):
        # Some metrics need neither, and the spec itself says which.
        if name in flags and name not in fields and "metric" not in fields:
            raise InputError(f"Name the column with --{name}, or as `{name}` in the spec.")
    spec = kind.parse({"dataset": ""} | fields)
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
    evidence: Path | None,
) -> Certificate:
    """Fit a network to a file with a progress bar, write each output that has a path, and return the certificate.

    `upload` says how to read the file, `fields` is the spec, and `folder` is where to save the fit.
    """
    if float64 and not onnx:
        raise InputError("--float64 is the precision of the model that --onnx writes. Give --onnx too.")
    with progress_bar() as progress:
        fitted = fit(file, upload=upload, report=report, progress=progress, **fields)
    if folder:
        fitted.save(folder)
    if draws:
        draws.write_bytes(fitted.model.to_safetensors())
    if onnx:
        onnx.write_bytes(fitted.to_onnx(precision="float64" if float64 else "float32"))
    if evidence:
        fitted.save_evidence(evidence)
    return fitted.certificate


def forecast_flags(
    steps: int | None, every: int | None, level: float | None, seasons: list[float] | None
) -> dict[str, Any]:
    """Turn the flags about forecasting into fields of a spec. A flag that was not given becomes None."""
    interval = None if level is None else {"level": level}
    return {"steps": steps, "every": every, "interval": interval, "seasons": seasons or None}


def levels_of(flags: list[str] | None) -> list[float] | None:
    """Read the values of --quantiles, each of which is a level, or several joined by commas."""
    try:
        return sorted(float(level) for flag in flags or [] for level in flag.split(",")) or None
    except ValueError:
        raise InputError("--quantiles takes levels such as 0.1,0.5,0.9.", fields=["quantiles"]) from None


def write_series(certificate: Certificate, path: Path | None) -> None:
    """Write each series' scores to `path` as CSV, if a path is given."""
    if path:
        if not certificate.series:
            note(f"{path} is empty: --series-table scores each of many series, and this file is read as one.")
        records = [flattened(one.to_dict()) for one in certificate.series or []]
        path.write_text(as_csv(records), encoding="utf-8", newline="")


def forecast_file(
    file: Path,
    upload: dict[str, Any],
    fields: dict[str, Any],
    options: ForecastOptions,
    output: Path | None,
    as_json: bool,
    report: Path | None,
    folder: Path | None,
    evidence: Path | None,
) -> None:
    """Fit a file, and print its forecast as CSV or JSON, or write that to `output`.

    The certificate's summary goes to standard error, so that standard output holds the forecast alone.
    """
    check_folders(file, output, report, evidence)
    with progress_bar() as progress:
        fitted, answer = fit_and_forecast(file, upload, report, progress, fields, options)
    if folder:
        fitted.save(folder)
    if evidence:
        fitted.save_evidence(evidence)
    certificate = fitted.certificate
    warnings = (f"Warning: {warning}" for warning in certificate.warnings if warning not in certificate.summary)
    note("\n".join([certificate.summary, *warnings, ""]))
    _write(answer, output, as_json)


def forecast_from_saved(
    file: Path,
    upload: dict[str, Any],
    folder: Path,
    options: ForecastOptions,
    output: Path | None,
    as_json: bool,
    of_fitting: dict[str, Any],
) -> None:
    """Forecast a file with the fit that is saved in `folder`, and print or write that as `forecast_file` does.

    `of_fitting` holds the flags that only a new fit can follow. Each must be None, or say what the saved fit has.
    """
    check_folders(file, output)
    fitted = load(folder)
    for name, value in of_fitting.items():
        if value is not None and value != fitted.certificate.spec.get(name):
            raise InputError(
                f"--{name.replace('_', '-')} is for a new fit, and --model uses the saved one as it is. Leave one out.",
                fields=[name],
            )
    answer, warnings = forecast_file_with(fitted, file, upload, options)
    for warning in warnings:
        note(f"Warning: {warning}")
    _write(answer, output, as_json)


def _tell_notes(answer: Forecast) -> None:
    """Print the first few notes on a forecast's series, such as that one has little past. Its CSV has none."""
    noted = {", ".join(one.get("series", {}).values()): one["note"] for one in answer["path"][::-1] if one.get("note")}
    for name, text in list(noted.items())[::-1][:_MOST_NOTES]:
        note(f"Note on {quote(name)}: {text}" if name else f"Note: {text}")
    if len(noted) > _MOST_NOTES:
        note(f"{len(noted):,} series have a note. --json gives them all.")


def _write(answer: Forecast, output: Path | None, as_json: bool) -> None:
    """Print a forecast as CSV or JSON, or write it to `output`."""
    if "total" in answer and (skipped := answer.get("skipped")):
        first, reason = quote(", ".join(skipped[0]["series"].values())), skipped[0]["reason"]
        note(f"Warning: the total goes without {len(skipped):,} series, such as {first}. {reason}")
    if not as_json and "total" not in answer:
        _tell_notes(answer)
    text = json.dumps(answer, indent=2) + "\n" if as_json else path_csv(answer).replace("\r\n", "\n")
    if output:
        output.write_text(text, encoding="utf-8")
    else:
        print(text, end="")
