"""These commands talk to a running service. Each prints the service's answer as JSON."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from ergocert.app.library.client import Client

LOCAL = "http://127.0.0.1:8000"
Url = Annotated[str, Option(envvar="ERGOCERT_URL", help="The service.")]
Key = Annotated[str | None, Option(envvar="ERGOCERT_KEY", help="Your team's key, if the service has keys.")]
CertificateId = Annotated[str, Argument(metavar="CERTIFICATE")]
RowsFile = Annotated[Path, Argument(exists=True, dir_okay=False, help="The rows, in the first file's form.")]
FirstRow = Annotated[int | None, Option(help="With no time column: the first row's number.")]
AllowGap = Annotated[bool, Option("--allow-gap", help="A time that is years after the others is no mistake.")]
Gate = Annotated[
    bool,
    Option("--gate", help="Exit with 0 only if the state is within: with 3 if it is exceeded, and 4 if undecided."),
]
Repeated = list[str] | None

webhooks_cli = typer.Typer(help="Hear of fits and alarms from a running service.", no_args_is_help=True)
shares_cli = typer.Typer(help="Links that show a report to people with no key.", no_args_is_help=True)


def _client(url: str, key: str | None) -> "Client":
    from ergocert.app.library.client import Client

    return Client(url, key)


def _print(answer: Any) -> None:
    """Print an answer as indented JSON."""
    print(json.dumps(answer, indent=2))


def _exit_by_state(monitors: list[dict[str, Any]]) -> None:
    """Exit with 3 if any monitor is exceeded, with 0 if all are within their limits, and otherwise with 4.

    With no monitors the status is 4, since nothing is shown to be within its limit.
    """
    states = {one["state"] for one in monitors}
    raise typer.Exit(3 if "exceeded" in states else 0 if states == {"within"} else 4)


def observe(
    certificate: CertificateId,
    file: RowsFile,
    replace: Annotated[bool, Option("--replace", help="Correct rows that came before.")] = False,
    first_row: FirstRow = None,
    allow_gap: AllowGap = False,
    url: Url = LOCAL,
    key: Key = None,
    gate: Gate = False,
) -> None:
    """Post later rows to a certificate's monitor."""
    with _client(url, key) as client:
        _print(status := client.observe(certificate, file, first_row, replace=replace, allow_gap=allow_gap))
    if gate:
        _exit_by_state([status])


def observations(
    certificate: CertificateId,
    start: Annotated[str | None, Option("--from")] = None,
    end: Annotated[str | None, Option("--to")] = None,
    delete: Annotated[bool, Option("--delete", help="Delete them. With neither end, that is all of them.")] = False,
    url: Url = LOCAL,
    key: Key = None,
) -> None:
    """Print, or delete, the rows that were posted to a certificate's monitor."""
    with _client(url, key) as client:
        if delete:
            client.delete_observations(certificate, start, end)
        _print(
            client.monitor(certificate)
            if delete
            else json.loads(client.observations(certificate, start, end).to_json(orient="records", double_precision=15))
        )


def evidence(
    certificate: CertificateId,
    file: Annotated[Path, Argument(dir_okay=False, writable=True, help="A CSV file, or one that ends in .parquet.")],
    url: Url = LOCAL,
    key: Key = None,
) -> None:
    """Download every prediction that a certificate counted, for `ergocert verify --evidence`."""
    from ergocert.app.library.fitting import check_folders

    check_folders(file)
    with _client(url, key) as client:
        client.save_evidence(certificate, file)


def monitors(
    alarm: Annotated[Repeated, Option(help="quiet, warning or raised. May be repeated.")] = None,
    state: Annotated[Repeated, Option(help="within, undecided or exceeded. May be repeated.")] = None,
    label: Annotated[Repeated, Option(help="name=value. May be repeated.")] = None,
    url: Url = LOCAL,
    key: Key = None,
    gate: Gate = False,
) -> None:
    """List your team's monitors."""
    with _client(url, key) as client:
        _print(found := list(client.items("monitors", alarm=alarm, state=state, label=label)))
    if gate:
        _exit_by_state(found)


def find(
    kind: Literal["datasets", "fits", "certificates", "monitors"],
    words: Annotated[Repeated, Argument(help="Each must be in a name, a target, a label or an id.")] = None,
    url: Url = LOCAL,
    key: Key = None,
) -> None:
    """List your team's records in short, newest first."""
    with _client(url, key) as client:
        _print(list(client.find(kind, " ".join(words or ()))))


def add_rows(
    dataset: str,
    file: RowsFile,
    first_row: FirstRow = None,
    allow_gap: AllowGap = False,
    url: Url = LOCAL,
    key: Key = None,
) -> None:
    """Make a new data set from an existing one and some later or corrected rows."""
    with _client(url, key) as client:
        _print(client.add_rows(dataset, file, first_row, allow_gap=allow_gap))


def refit(
    fit: str,
    dataset: Annotated[str | None, Option(help="By default, the old rows and the observations.")] = None,
    url: Url = LOCAL,
    key: Key = None,
) -> None:
    """Fit a spec again on more rows, wait for it, and say whether to switch."""
    with _client(url, key) as client:
        done = client.wait(client.refit(fit, dataset))
    _print({name: done[name] for name in ("id", "parent", "certificate", "switch", "warnings")})


def renew(
    certificate: CertificateId,
    target: Annotated[str | None, Option(help="Needed where the certificate has several.")] = None,
    url: Url = LOCAL,
    key: Key = None,
) -> None:
    """Renew an expired promise from the observations, and print the new certificate."""
    with _client(url, key) as client:
        print(client.renew(certificate, target).to_json())


def delete(
    record: Annotated[str, Argument(metavar="ID", help="Of a data set, a fit, a job or a certificate.")],
    url: Url = LOCAL,
    key: Key = None,
) -> None:
    """Delete a record for good. A certificate takes its monitor, observations and links with it."""
    with _client(url, key) as client:
        client.delete(record)


def storage(url: Url = LOCAL, key: Key = None) -> None:
    """Print how many bytes your team stores, and how many it may."""
    with _client(url, key) as client:
        _print(client.storage())


@shares_cli.command("add")
def add_share(
    certificate: CertificateId,
    expires_at: Annotated[str | None, Option(help="A date or time in ISO 8601. By default, 90 days on.")] = None,
    url: Url = LOCAL,
    key: Key = None,
) -> None:
    """Make a link to a certificate's report, and print it. It is never shown again."""
    with _client(url, key) as client:
        _print(client.share(certificate, expires_at))


@shares_cli.command("list")
def list_shares(certificate: CertificateId, url: Url = LOCAL, key: Key = None) -> None:
    """List a certificate's links that still open."""
    with _client(url, key) as client:
        _print(list(client.shares(certificate)))


@shares_cli.command("withdraw")
def withdraw_share(certificate: CertificateId, share: str, url: Url = LOCAL, key: Key = None) -> None:
    """End a link before it expires."""
    with _client(url, key) as client:
        client.withdraw_share(certificate, share)


@webhooks_cli.command("add")
def add_webhook(
    address: str,
    event: Annotated[Repeated, Option(help="Such as monitor.alarm. May be repeated. By default, all.")] = None,
    url: Url = LOCAL,
    key: Key = None,
) -> None:
    """Make a webhook, and print its secret. It is never shown again."""
    with _client(url, key) as client:
        _print(client.add_webhook(address, event or ()))


@webhooks_cli.command("list")
def list_webhooks(url: Url = LOCAL, key: Key = None) -> None:
    """List your team's webhooks."""
    with _client(url, key) as client:
        _print(list(client.items("webhooks")))


@webhooks_cli.command("deliveries")
def list_deliveries(webhook: str, url: Url = LOCAL, key: Key = None) -> None:
    """List a webhook's deliveries, with their attempts."""
    with _client(url, key) as client:
        _print(list(client.deliveries(webhook)))


@webhooks_cli.command("delete")
def delete_webhook(webhook: str, url: Url = LOCAL, key: Key = None) -> None:
    """Delete a webhook, and the deliveries that wait."""
    with _client(url, key) as client:
        client.delete_webhook(webhook)
