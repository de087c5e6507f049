"""This module shows a progress bar and a certificate on a terminal."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.certificate.records.entry import Entry, RequirementResult, SeriesScores
from ergocert.core.wording import about, lower, upper

_SERIES_SHOWN = 10


def _console(stderr: bool = False) -> Console:
    """Make a console that reads nothing as markup, since users' text must stay text."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def note(text: str) -> None:
    """Print a message on standard error."""
    _console(stderr=True).print(text, soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Show a progress bar if standard error is a terminal. Yield the function that sets its stage and fraction."""
    columns = (TextColumn("{task.description:<10}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    console = _console(stderr=True)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda stage, fraction: bar.update(task, description=stage, completed=fraction)


def _names(entry: Entry) -> dict[str, str]:
    """Return the cells that identify an entry in a table, by their column headings."""
    if isinstance(entry, RequirementResult):
        return {"requirement": repr(entry.name), "state": entry.state, "claim": entry.claim}
    last = {"claim": entry.claim} if entry.group is None else {"group": repr(entry.group)}
    return {"predictor": entry.predictor, "evidence": entry.evidence, **last}


def _table(title: str, entries: Sequence[Entry]) -> Table:
    """Lay out a certificate's entries as a table, with their rows, bounds, measured values and statuses."""
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    figures = ("rows", "lower", "measured", "bound")
    for heading in (*_names(entries[0]), *figures, "status"):
        table.add_column(heading, justify="right" if heading in figures else "left")
    for entry in entries:
        shown = ((lower, entry.lower), (about, entry.measured), (upper, entry.bound))
        numbers = ("" if value is None else show(value) for show, value in shown)
        table.add_row(*_names(entry).values(), f"{entry.rows:,}", *numbers, entry.status)
    return table


def _worst_series(scores: Sequence[SeriesScores]) -> Table:
    """Lay out the first few of the scores, which come worst first, as a table."""
    has_mae = any(one.mae is not None for one in scores)
    headings = ("series", "measured", *["MAE"] * has_mae)
    table = Table(*headings, title="The worst series", title_justify="left", box=box.SIMPLE_HEAD)
    for one in scores[:_SERIES_SHOWN]:
        figures = ("" if value is None else about(value) for value in (one.measured, *[one.mae] * has_mae))
        table.add_row(repr(", ".join(one.series.values())), *figures)
    return table


def print_certificate(certificate: Certificate) -> None:
    """Print a certificate's summary, tables of bounds, assumptions and warnings."""
    console, top = _console(), certificate.headline
    console.print(certificate.summary, end="\n\n", soft_wrap=not console.is_terminal)
    tables: dict[str, Sequence[Entry]] = {
        "Requirements": certificate.requirements,
        f"Bounds on the expected {certificate.metric.name}, which all hold together": certificate.bounds,
        "Less the baseline's": certificate.comparisons,
        "By group": certificate.groups,
    }
    for title, entries in tables.items():
        if entries:
            console.print(_table(title, entries))
    if certificate.series:
        console.print(_worst_series(certificate.series))
    lines = ["`observed` is about those past rows. Only `long_run` looks forward. `measured` has no cap."]
    for entry in certificate.bounds:
        if (entry.predictor, entry.evidence, entry.claim) == (top.predictor, top.evidence, top.claim):
            lines += [f"Assumed: {assumption}" for assumption in entry.assumptions]
            lines += [f"Advice: {entry.advice.text}"] if entry.advice else []
    lines += [f"Warning: {warning}" for warning in certificate.warnings if warning not in certificate.summary]
    console.print("\n".join(lines), soft_wrap=not console.is_terminal)
