"""This module defines the `ergocert` command, and its subcommands that need no server.

Each subcommand imports what it needs, so that --help and mistakes are answered at once.
"""

import codecs
import io
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ergocert.app.cli import admin, remote
from ergocert.app.cli.repeats import SingleFlagsGroup
from ergocert.app.cli.upload_flags import Upload, with_upload_flags
from ergocert.core.errors import ErgocertError
from ergocert.store import platforms

if TYPE_CHECKING:
    from ergocert.core.certificate.records.certificate import Certificate

cli = typer.Typer(
    help="Sparse neural networks for time series, with risk certificates that hold for dependent rows.",
    cls=SingleFlagsGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
cli.add_typer(admin.keys_cli, name="keys")
cli.add_typer(admin.teams_cli, name="teams")
cli.add_typer(remote.shares_cli, name="shares")
cli.add_typer(admin.signing_cli, name="signing-keys")
cli.add_typer(remote.webhooks_cli, name="webhooks")
for command in (
    admin.serve,
    admin.worker,
    admin.migrate,
    remote.observe,
    remote.observations,
    remote.evidence,
    remote.find,
    remote.monitors,
    remote.add_rows,
    remote.refit,
    remote.renew,
    remote.delete,
    remote.storage,
):
    cli.command()(command)
cli.command("workers")(admin.list_workers)

DataFile = Annotated[Path, Argument(exists=True, dir_okay=False, help="The series, with one row for each time step.")]
Target = Annotated[str | None, Option(help="The column to predict. It may be in the spec instead.")]
SpecFile = Annotated[Path | None, Option(exists=True, dir_okay=False, help="A JSON spec, as the API takes it.")]
AsJson = Annotated[bool, Option("--json", help="Print the certificate as JSON.")]
Report = Annotated[Path | None, Option(dir_okay=False, writable=True, help="Write the report here, as HTML.")]
Horizon = Annotated[int | None, Option(help="How many steps ahead each prediction is made. By default, 1.")]
Period = Annotated[
    str | None, Option(help="How far the promise looks: a count of steps, or an ISO 8601 duration such as P3M.")
]
KnownAfter = Annotated[
    str | None, Option(help="For events: when outcomes are known, as a duration such as P90D or a column of dates.")
]
MetricName = Annotated[str | None, Option(help="What to bound, such as mae, mape or error_rate.")]
Threshold = Annotated[
    float | None,
    Option(help="The probability from which the second of two classes is predicted. By default 0.5, or by the costs."),
]
Steps = Annotated[int | None, Option(help="How many steps one forecast covers.")]
Every = Annotated[int | None, Option(help="The steps between the origins that are certified.")]
Level = Annotated[
    float | None, Option("--interval", "--level", help="Give intervals that hold this share, such as 0.9.")
]
Quantiles = Annotated[list[str] | None, Option(help="The levels to forecast, such as 0.1,0.5,0.9. May be repeated.")]
Holidays = Annotated[str | None, Option(help="A country whose public holidays are inputs, such as US or AU-VIC.")]
Seasons = Annotated[list[float] | None, Option(help="A cycle's length in steps, such as 11.04. May be repeated.")]
NotLeaked = Annotated[
    bool, Option("--not-leaked", help="Give your word that a suspiciously good model never saw its outcomes.")
]
Effort = Annotated[str | None, Option(help="quick, standard or thorough. By default, standard.")]
Save = Annotated[Path | None, Option(file_okay=False, help="Save the fit here, to load or to compare with.")]
SeriesTable = Annotated[
    Path | None, Option(dir_okay=False, writable=True, help="Write each series' scores here, as CSV.")
]
EvidenceOut = Annotated[
    Path | None,
    Option(dir_okay=False, writable=True, help="Write every counted prediction here, as CSV or as a .parquet file."),
]
Gate = Annotated[
    bool,
    Option("--gate", help="Exit with 0 only if the verdict is passed: with 3 if it is failed, and 4 if undecided."),
]

_EXIT_STATUSES = {"passed": 0, "failed": 3, "undecided": 4}


def _steps_or_duration(period: str | None) -> int | str | None:
    """Read the `--period` flag, in which digits alone are a count of steps."""
    return int(period) if period and period.isdecimal() and len(period) < 20 else period


def _print(certificate: "Certificate", as_json: bool, gate: bool = False) -> None:
    """Print a certificate as text or JSON. With `gate`, then exit with the status of its verdict."""
    from ergocert.app.cli.terminal import print_certificate

    if as_json:
        print(certificate.to_json())
    else:
        print_certificate(certificate)
    if gate and certificate.verdict:
        raise typer.Exit(_EXIT_STATUSES[certificate.verdict.state])


@cli.command()
@with_upload_flags
def fit(
    file: DataFile,
    upload: Upload,
    target: Target = None,
    spec: SpecFile = None,
    effort: Effort = None,
    as_json: AsJson = False,
    report: Report = None,
    draws: Annotated[Path | None, Option(dir_okay=False, writable=True, help="Write the draws here.")] = None,
    onnx: Annotated[Path | None, Option(dir_okay=False, writable=True, help="Write the headline's model here.")] = None,
    float64: Annotated[bool, Option("--float64", help="With --onnx: take and give float64, not float32.")] = False,
    save: Save = None,
    horizon: Horizon = None,
    known_after: KnownAfter = None,
    metric: MetricName = None,
    gate: Gate = False,
    period: Period = None,
    steps: Steps = None,
    every: Every = None,
    interval: Level = None,
    quantiles: Quantiles = None,
    holidays: Holidays = None,
    auto: Annotated[bool, Option("--auto", help="Choose the inputs from the series' own past and calendar.")] = False,
    series_table: SeriesTable = None,
    seasons: Seasons = None,
    not_leaked: NotLeaked = False,
    threshold: Threshold = None,
    evidence: EvidenceOut = None,
) -> None:
    """Fit a network to a file, with no server, and print its certificate."""
    from ergocert.app.cli import files
    from ergocert.app.library.fitting import check_folders
    from ergocert.core.spec import Spec

    flags = files.forecast_flags(steps, every, interval, seasons) | {
        "holidays": holidays,
        "threshold": threshold,
        "quantiles": files.levels_of(quantiles),
        "inputs": "auto" if auto else None,
        "known_after": known_after,
        "period": _steps_or_duration(period),
        "not_leaked": not_leaked or None,
    }
    fields = files.spec_fields(Spec, spec, gate, target=target, effort=effort, horizon=horizon, metric=metric, **flags)
    check_folders(file, report, draws, onnx, series_table, evidence)
    certificate = files.fit_file(file, upload, fields, draws, onnx, float64, report, save, evidence)
    files.write_series(certificate, series_table)
    _print(certificate, as_json, gate)


@cli.command()
@with_upload_flags
def forecast(
    file: DataFile,
    upload: Upload,
    target: Target = None,
    steps: Steps = None,
    model: Annotated[
        Path | None, Option(exists=True, file_okay=False, help="Forecast with the fit that --save wrote here.")
    ] = None,
    interval: Level = None,
    quantiles: Quantiles = None,
    total: Annotated[str | None, Option(help="Print this one of the spec's `totals`, in place of each step.")] = None,
    explain: Annotated[bool, Option("--explain", help="Add each column's contribution to the value.")] = False,
    known_ahead: Annotated[
        list[str] | None, Option(help="A column whose future is in the last rows, or none. May be repeated.")
    ] = None,
    holidays: Holidays = None,
    every: Every = None,
    horizon: Horizon = None,
    effort: Effort = None,
    spec: SpecFile = None,
    output: Annotated[
        Path | None,
        Option("--output", "--out", "-o", dir_okay=False, writable=True, help="Write the path here, as CSV."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the forecast as JSON.")] = False,
    report: Report = None,
    save: Save = None,
    seasons: Seasons = None,
    threshold: Threshold = None,
    evidence: EvidenceOut = None,
) -> None:
    """Fit a file, with no server, and print the path past its last outcome, with 90% intervals, as CSV.

    With --model, nothing is fitted: the file is read as the fitted one was, and forecast by the saved fit.
    """
    from ergocert.app.cli import files
    from ergocert.core.model.forecast import ForecastOptions
    from ergocert.core.spec import Spec

    flags = files.forecast_flags(steps, every, interval, seasons) | {
        "holidays": holidays,
        "threshold": threshold,
        "known_ahead": [] if known_ahead == ["none"] else known_ahead or None,
        "quantiles": files.levels_of(quantiles),
    }
    options = ForecastOptions.parse({"total": total, "explain": explain})
    if model:
        unused = {"target": target, "effort": effort, "horizon": horizon, "spec": spec, "report": report, "save": save}
        files.forecast_from_saved(
            file, upload, model, options, output, as_json, flags | unused | {"evidence": evidence}
        )
        return
    fields = files.spec_fields(Spec, spec, False, target=target, effort=effort, horizon=horizon, **flags)
    files.forecast_file(file, upload, fields, options, output, as_json, report, save, evidence)


@cli.command()
@with_upload_flags
def certify(
    file: DataFile,
    upload: Upload,
    target: Target = None,
    prediction: Annotated[
        list[str] | None, Option(help="The column of your model's predictions. Repeat it for a leaderboard.")
    ] = None,
    spec: SpecFile = None,
    as_json: AsJson = False,
    report: Report = None,
    horizon: Horizon = None,
    metric: MetricName = None,
    gate: Gate = False,
    period: Period = None,
    steps: Steps = None,
    every: Every = None,
    interval: Level = None,
    series_table: SeriesTable = None,
    seasons: Seasons = None,
    not_leaked: NotLeaked = False,
    threshold: Threshold = None,
    evidence: EvidenceOut = None,
    known_after: KnownAfter = None,
) -> None:
    """Certify your own model from a column of its predictions, with no server."""
    from ergocert.app.cli import files
    from ergocert.app.library import fitting
    from ergocert.core.spec import ExternalSpec

    fields = files.spec_fields(
        ExternalSpec,
        spec,
        gate,
        target=target,
        prediction=prediction[0] if prediction and len(prediction) == 1 else prediction or None,
        horizon=horizon,
        known_after=known_after,
        period=_steps_or_duration(period),
        metric=metric,
        not_leaked=not_leaked or None,
        threshold=threshold,
        **files.forecast_flags(steps, every, interval, seasons),
    )
    fitting.check_folders(file, report, series_table, evidence)
    certificate = fitting.certify(file, upload=upload, report=report, **fields)
    if evidence:
        certificate.save_evidence(evidence)
    files.write_series(certificate, series_table)
    _print(certificate, as_json, gate)


@cli.command()
def verify(
    certificate: Annotated[Path, Argument(exists=True, dir_okay=False, help="The certificate, as JSON.")],
    data: Annotated[Path | None, Option(exists=True, dir_okay=False, help="The file that was uploaded.")] = None,
    draws: Annotated[Path | None, Option(exists=True, dir_okay=False, help="The fit's safetensors file.")] = None,
    evidence: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="Its evidence, from which the held-out bounds are redone."),
    ] = None,
    baseline: Annotated[
        Path | None, Option(exists=True, file_okay=False, help="The saved fit that was the baseline.")
    ] = None,
    signature: Annotated[Path | None, Option(exists=True, dir_okay=False, help="Its signature, as JSON.")] = None,
    keys: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="The service's signing keys, as JSON.")
    ] = None,
) -> None:
    """Redo a certificate's arithmetic and, given the files, its losses and signature. Exits with 1 on a mismatch."""
    from ergocert.app.library import verifying

    mismatches, checked, unchecked, outdated = verifying.verify(
        certificate, data, draws, evidence=evidence, baseline=baseline, signature=signature, keys=keys
    )
    for sentence in unchecked:
        print(sentence, file=sys.stderr)
    print("\n".join(f"Mismatch: {line}" for line in mismatches) or f"The certificate verifies: {', '.join(checked)}.")
    for sentence in outdated:
        print(f"Outdated: {sentence}")
    raise typer.Exit(1 if mismatches else 0)


@cli.command()
def demo() -> None:
    """Start the service, send it a real series, print the certificate, and stop."""
    from ergocert.app.cli.demo import run_demo
    from ergocert.core.tables.time.zones import day
    from ergocert.core.wording import about

    certificate, answer = run_demo()
    _print(certificate, as_json=False)
    print("\nIts forecast, with 90% intervals:")
    for step in answer["path"]:
        print(f"{day(step['time'])}  {about(step['value'])} °C, from {about(step['lower'])} to {about(step['upper'])}")
    print("For your own series: ergocert forecast FILE --target COLUMN --steps 7")


def _escape_what_cannot_be_shown() -> None:
    """Print a character that the terminal's encoding lacks as JSON's escape for it, which also keeps JSON valid."""

    def escaped(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        return json.dumps(error.object[error.start : error.end])[1:-1], error.end

    codecs.register_error("json_escape", escaped)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="json_escape")


def main() -> None:
    """Run the command line. An `ErgocertError` is printed as a message, and the exit status is then 1."""
    platforms.collect_less_often()
    _escape_what_cannot_be_shown()
    try:
        cli()
    except ErgocertError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
