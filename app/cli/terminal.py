"""This module shows a progress bar and a certificate on a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from ergocert.core.certificate.conclusions.headline import tightest, worst_first
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.certificate.records.entry import Entry, RequirementResult
from ergocert.core.certificate.records.validation import Standing
from ergocert.core.errors import quote
from ergocert.core.spec import Claim
from ergocert.core.wording import about, lower, upper

_WORST_SHOWN = 5
_LEAST_P = 0.0001
_TESTS = {"diebold_mariano": "Diebold-Mariano", "kupiec": "Kupiec", "christoffersen": "Christoffersen"}
_CLAIMS: dict[Claim, str] = {"next_period": "next period", "long_run": "long run", "observed": "past rows"}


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


def _row(label: str, entry: Entry) -> list[str]:
    """Give an entry's cells. A bound that only repeats its cap is left blank."""
    status: str = entry.state if isinstance(entry, RequirementResult) else entry.status
    status = "better" if entry.better else "worse" if entry.worse else status
    entry = entry.deciding if isinstance(entry, RequirementResult) else entry
    ends = (entry.lower, entry.bound) if entry.stands else (None, None)
    # Over the next period, a comparison is in shares of the baseline's error.
    scale, unit = (100, "%") if entry.baseline and entry.claim == "next_period" else (1, "")
    figures = zip((about, lower, upper), (entry.measured, *ends), strict=True)
    cells = ("" if value is None else show(scale * value) + unit for show, value in figures)
    return [label, _CLAIMS[entry.claim], *cells, status]


def _standing(view: Certificate, entries: list[Entry]) -> Iterator[Entry]:
    """Give the tightest bound that stands under each claim, for the headline's predictor."""
    for claim in _CLAIMS:
        ours = [one for one in entries if (one.predictor, one.claim) == (view.headline.predictor, claim) and one.stands]
        if ours := [one for one in ours if claim != "observed" or one.evidence == "holdout"] or ours:
            yield tightest(ours, "lower" if ours[0].baseline else view.metric.definition.better)


def _rows(view: Certificate) -> Iterator[list[str]]:
    """Give one target's rows of the table: its bounds, requirements, comparisons, and worst groups and series."""
    definition = view.metric.definition
    yield from (_row(definition.title, entry) for entry in _standing(view, view.bounds))
    yield from (_row(quote(one.name), one) for one in view.requirements if one.target == view.headline.target)
    yield from (_row("less the baseline's", entry) for entry in _standing(view, view.comparisons))
    past = [one for one in view.groups if (one.predictor, one.claim) == (view.headline.predictor, "observed")]
    promised = {one.group: one for one in view.groups if one.claim == view.headline.claim and one.stands}
    for entry in worst_first(past, definition.better)[:_WORST_SHOWN]:
        yield _row(f"group {quote(entry.group)}", promised.get(entry.group, entry) if view.leading.period else entry)
    for one in (view.series or [])[: _WORST_SHOWN * (not past)]:
        if one.measured is not None:
            yield [f"series {quote(', '.join(one.series.values()))}", _CLAIMS["observed"], about(one.measured)]


def _table(view: Certificate, has_title: bool) -> Table:
    """Lay out one target's main figures. Every other bound is in the certificate's JSON and its report."""
    title = quote(view.headline.candidate or view.headline.target) if has_title or view.leaderboard else None
    table = Table("", "claim", title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in ("measured", "at least", "at most"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("", no_wrap=True)
    for cells in _rows(view):
        table.add_row(*cells)
    return table


def _leaderboard(certificate: Certificate, standings: list[Standing]) -> Table:
    """Lay out the candidates, the best first, each with the end of its own bound that matters."""
    better, views = certificate.metric.definition.better, certificate.by_candidate()
    ends = {"at least": better != "lower", "at most": better != "higher"}
    by = certificate.ranking.metric.definition.title if certificate.ranking else ""
    columns: dict[str, list[str | None]] = {
        certificate.metric.definition.title: [
            None if one.empirical is None else about(one.empirical) for one in standings
        ]
    }
    if any(one.ranking_value is not None for one in standings):
        columns[by] = [None if one.ranking_value is None else about(one.ranking_value) for one in standings]
    for place, heading in enumerate(ends, 3):
        cells = [_row("", view.leading)[place] for view in views]
        columns |= {f"{_CLAIMS[standings[0].claim]},\n{heading}": list(cells)} if ends[heading] and any(cells) else {}
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    table.add_column("candidate", overflow="fold")
    for heading in columns:
        table.add_column(heading, justify="right")
    for heading in ["", *["verdict"] * bool(certificate.verdict)]:
        table.add_column(heading, no_wrap=True)
    for one, *cells in zip(standings, *columns.values(), strict=True):
        standing = "contender" if one.contender else f"beaten by {len(one.beaten_by)}"
        table.add_row(quote(one.candidate), *cells, standing, *filter(None, [one.verdict]))
    return table


def _classical(certificate: Certificate) -> Iterator[str]:
    """Give a line for the exceptions and for each classical test of the leading model, but not among candidates."""
    if found := certificate.exceptions:
        yield (
            f"Exceptions: {found.count:,} in {found.rows:,}, where {about(found.expected)} are expected. "
            f"Basel zone: {found.basel_zone}."
        )
    own = [one for one in certificate.by_target()[0].tests if one.against not in certificate.resolved_spec.candidates]
    if each := [
        f"{_TESTS[one.name]} {about(max(one.p_value, _LEAST_P), 2)}{' or less' * (one.p_value < _LEAST_P)}"
        for one in own
    ]:
        yield f"The p-values of classical tests, which decide nothing here: {', '.join(each)}."


def print_certificate(certificate: Certificate) -> None:
    """Print a certificate's summary, a small table for each target, and the warnings that the summary leaves out."""
    console, views = _console(), certificate.by_target()
    console.print(certificate.summary, soft_wrap=not console.is_terminal)
    if certificate.leaderboard:
        console.print("", _leaderboard(certificate, certificate.leaderboard))
    for view in views:
        if (table := _table(view, has_title=len(views) > 1)).row_count:
            console.print("", table)
    if lines := list(_classical(certificate)):
        console.print("\n" + "\n".join(lines), soft_wrap=not console.is_terminal)
    if warnings := [f"Warning: {warning}" for warning in certificate.warnings if warning not in certificate.summary]:
        console.print("\n" + "\n".join(warnings), soft_wrap=not console.is_terminal)
