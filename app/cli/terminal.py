"""A progress bar and a certificate, on a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from ergocert.core.certificate.document import Certificate
from ergocert.core.certificate.entry import Entry
from ergocert.core.wording import about, upper


def _console(stderr: bool = False) -> Console:
    """Users' text must stay text, so nothing in it is read as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def note(text: str) -> None:
    _console(stderr=True).print(text, soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    columns = (TextColumn("{task.description:<10}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    console = _console(stderr=True)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda stage, fraction: bar.update(task, description=stage, completed=fraction)


def _table(title: str, entries: list[Entry]) -> Table:
    is_grouped = entries[0].group is not None
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("predictor", "evidence", "group" if is_grouped else "claim", "rows", "measured", "bound", "status"):
        table.add_column(heading, justify="right" if heading in ("rows", "measured", "bound") else "left")
    for entry in entries:
        table.add_row(
            entry.predictor,
            entry.evidence,
            repr(entry.group) if is_grouped else entry.claim,
            f"{entry.rows:,}",
            "" if entry.empirical is None else about(entry.empirical),
            "" if entry.bound is None else upper(entry.bound),
            entry.status,
        )
    return table


def print_certificate(certificate: Certificate) -> None:
    console, top = _console(), certificate.headline
    console.print(certificate.summary, end="\n\n", soft_wrap=not console.is_terminal)
    titles = (
        f"Bounds on the expected {certificate.metric.name}, which all hold together",
        "Less the baseline's",
        "By group",
    )
    for title, entries in zip(titles, (certificate.bounds, certificate.comparisons, certificate.groups), strict=True):
        if entries:
            console.print(_table(title, entries))
    lines = ["`observed` is about those past rows. Only `long_run` looks forward."]
    for entry in certificate.bounds:
        if (entry.predictor, entry.evidence, entry.claim) == (top.predictor, top.evidence, top.claim):
            lines += [f"Assumed: {assumption}" for assumption in entry.assumptions]
            lines += [f"Advice: {entry.advice.text}"] if entry.advice else []
    lines += [f"Warning: {warning}" for warning in certificate.warnings if warning not in certificate.summary]
    console.print("\n".join(lines), soft_wrap=not console.is_terminal)
