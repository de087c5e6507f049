"""The `ergocert` command. Each subcommand imports what it needs, so that --help and mistakes are answered at once."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ergocert.app.cli import admin
from ergocert.core.errors import ErgocertError
from ergocert.store.settings import load_settings

if TYPE_CHECKING:
    from ergocert.core.certificate.document import Certificate

cli = typer.Typer(
    help="Sparse neural networks for time series, with risk certificates that hold for dependent rows.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
cli.add_typer(admin.keys_cli, name="keys")
cli.command("workers")(admin.list_workers)

DataFile = Annotated[Path, Argument(exists=True, dir_okay=False, help="The series, with one row for each time step.")]
Target = Annotated[str | None, Option(help="The column to predict. It may be in the spec instead.")]
SpecFile = Annotated[Path | None, Option(exists=True, dir_okay=False, help="A JSON spec, as the API takes it.")]
AsJson = Annotated[bool, Option("--json", help="Print the certificate as JSON.")]
Report = Annotated[Path | None, Option(dir_okay=False, writable=True, help="Write the report here, as HTML.")]
Name = Annotated[str | None, Option(help="A name for the data set.")]
Time = Annotated[str | None, Option(help="The time column, several joined by commas, or none.")]
Missing = Annotated[list[str] | None, Option(help="A further spelling of a missing value. May be repeated.")]
DayFirst = Annotated[bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")]
Timezone = Annotated[str | None, Option(help="The zone of local times and calendar inputs.")]
Duplicates = Annotated[str, Option(help="For rows that share a time: refuse, first, last or mean.")]
Series = Annotated[list[str] | None, Option(help="COLUMN=VALUE: keep only such rows. May be repeated.")]
Categories = Annotated[list[str] | None, Option(help="Columns to read as labels, joined by commas.")]
Numbers = Annotated[list[str] | None, Option(help="Columns to read as numbers, joined by commas.")]
Decimal = Annotated[str | None, Option(help="The decimal mark, where the file leaves it in doubt.")]
Separator = Annotated[str | None, Option(help="One character, or tab, space or semicolon.")]
Encoding = Annotated[str, Option(help="Of a text file with no byte-order mark, such as cp1252.")]
HeaderRow = Annotated[int | None, Option(help="The row of column names, from 1, or 0 if there is none.")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook. By default, the first with data.")]


def _upload(context: typer.Context) -> dict[str, object]:
    from ergocert.core.tables.options import ReadOptions

    return {flag: value for flag in ReadOptions.model_fields if (value := context.params[flag]) is not None}


def _print(certificate: "Certificate", as_json: bool) -> None:
    from ergocert.app.cli.terminal import print_certificate

    if as_json:
        print(certificate.model_dump_json(indent=2, ensure_ascii=True))
    else:
        print_certificate(certificate)


@cli.command()
def serve(
    host: Annotated[str, Option(help="Until there is a key, loopback is used instead.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    data_dir: admin.DataDir = None,
) -> None:
    """Run the API. With no settings, it also keeps SQLite and runs a worker."""
    from ergocert.app.api import server

    server.serve(load_settings(data_dir=data_dir), host, port)


@cli.command()
def worker(concurrency: Annotated[int, Option(min=1, help="Fits at once, under Celery.")] = 1) -> None:
    """Run a Celery worker. With no broker set, it polls the database."""
    from ergocert.app.api.embedded import WORKER_COMMAND

    os.execv(WORKER_COMMAND[0], [*WORKER_COMMAND, f"--concurrency={concurrency}"])


@cli.command()
def migrate(data_dir: admin.DataDir = None) -> None:
    """Bring the database up to date."""
    from ergocert.store import schema
    from ergocert.store.database import Database

    database = Database(load_settings(data_dir=data_dir))
    schema.migrate(database)
    print(f"{database.engine.url} is up to date.")


@cli.command()
def fit(
    context: typer.Context,
    file: DataFile,
    target: Target = None,
    spec: SpecFile = None,
    effort: Annotated[str | None, Option(help="quick, standard or thorough. By default, standard.")] = None,
    as_json: AsJson = False,
    report: Report = None,
    draws: Annotated[Path | None, Option(dir_okay=False, writable=True, help="Write the draws here.")] = None,
    onnx: Annotated[Path | None, Option(dir_okay=False, writable=True, help="Write the headline's model here.")] = None,
    float64: Annotated[bool, Option("--float64", help="With --onnx: take and give float64, not float32.")] = False,
    name: Name = None,
    time: Time = None,
    missing: Missing = None,
    day_first: DayFirst = None,
    timezone: Timezone = None,
    duplicates: Duplicates = "refuse",
    series: Series = None,
    categories: Categories = None,
    numbers: Numbers = None,
    decimal: Decimal = None,
    separator: Separator = None,
    encoding: Encoding = "utf-8",
    header_row: HeaderRow = None,
    sheet: Sheet = None,
) -> None:
    """Fit a network to a file, with no server, and print its certificate."""
    from ergocert.app.cli import files as local
    from ergocert.core.spec import Spec

    fields = local.spec_fields(Spec, spec, target=target, effort=effort)
    _print(local.fit_file(file, _upload(context), fields, draws, onnx, float64, report), as_json)


@cli.command()
def certify(
    context: typer.Context,
    file: DataFile,
    target: Target = None,
    prediction: Annotated[str | None, Option(help="The column of your model's predictions.")] = None,
    spec: SpecFile = None,
    as_json: AsJson = False,
    report: Report = None,
    name: Name = None,
    time: Time = None,
    missing: Missing = None,
    day_first: DayFirst = None,
    timezone: Timezone = None,
    duplicates: Duplicates = "refuse",
    series: Series = None,
    categories: Categories = None,
    numbers: Numbers = None,
    decimal: Decimal = None,
    separator: Separator = None,
    encoding: Encoding = "utf-8",
    header_row: HeaderRow = None,
    sheet: Sheet = None,
) -> None:
    """Certify your own model from a column of its predictions, with no server."""
    from ergocert.app.cli import files as local
    from ergocert.app.library import fitting
    from ergocert.core.spec import ExternalSpec

    fields = local.spec_fields(ExternalSpec, spec, target=target, prediction=prediction)
    _print(fitting.certify(file, upload=_upload(context), report=report, **fields), as_json)


@cli.command()
def verify(
    certificate: Annotated[Path, Argument(exists=True, dir_okay=False, help="The certificate, as JSON.")],
    data: Annotated[Path | None, Option(exists=True, dir_okay=False, help="The file that was uploaded.")] = None,
    draws: Annotated[Path | None, Option(exists=True, dir_okay=False, help="The fit's safetensors file.")] = None,
) -> None:
    """Redo a certificate's arithmetic and, given the files, its measured losses. Exits with 1 on a mismatch."""
    from ergocert.app.cli import files as local

    mismatches, checked = local.verify_files(certificate, data, draws, load_settings())
    print("\n".join(f"Mismatch: {line}" for line in mismatches) or f"The certificate verifies: {checked}.")
    raise typer.Exit(1 if mismatches else 0)


@cli.command()
def demo() -> None:
    """Start the service, send it a real series, print the certificate, and stop."""
    from ergocert.app.cli.demo import run_demo
    from ergocert.core.certificate.text.phrases import about, day

    certificate, forecast = run_demo()
    _print(certificate, as_json=False)
    print(f"\nIts forecast for {day(forecast['time'])} is {about(forecast['value'])} °C.")
    print("For your own series: ergocert fit FILE --target COLUMN")


def main() -> None:
    try:
        cli()
    except ErgocertError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
