"""This module refuses, at once, a certificate that would take too long for one request."""

from dataclasses import replace

from ergocert.core.errors import OverBudgetError
from ergocert.core.preparation.defaults import keep_period
from ergocert.core.spec import ExternalSpec
from ergocert.core.tables.table import Table
from ergocert.core.wording import about
from ergocert.store.settings import Settings

# Roughly, in passes over the predictions. A requirement takes one.
_PLAIN_PASSES, _INTERVAL_PASSES = 6, 8


def check_work(table: Table, spec: ExternalSpec, settings: Settings) -> None:
    """Raise `OverBudgetError` if certifying this table is too much work to do while the request waits."""
    rows = len(keep_period(replace(table, cutoffs=None), spec))
    each = len(table.as_filed) / len(table) if table.cutoffs else spec.path_steps / spec.origin_spacing
    if not table.cutoffs and (spec.source is None or spec.source.column):
        each = min(each, 1)  # a column holds one for each row
    passes = _PLAIN_PASSES + len(spec.requirements) + _INTERVAL_PASSES * bool(spec.interval)
    passes *= max(len(spec.candidates), 1)
    if (work := rows * each * passes) > settings.max_certificate_work:
        raise OverBudgetError(
            f"This certificate is too much work for one request: {rows * each:,.0f} predictions × {passes} is "
            f"{about(work)}, and the limit is {about(settings.max_certificate_work)}.",
            hint="The setting is ERGOCERT_MAX_CERTIFICATE_WORK. Leave it to the workers, with ?background=true.",
            fields=["background"],
        )
