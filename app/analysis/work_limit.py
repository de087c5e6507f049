"""This module refuses, at once, a question about dependence that would hold a process for minutes."""

from ergocert.core.errors import OverBudgetError
from ergocert.core.features.feature import labels_of
from ergocert.core.preparation.columns import ColumnRows
from ergocert.core.wording import about
from ergocert.store.settings import Settings


def dependence_work(rows: int, columns: int) -> int:
    """Estimate the number of operations that measuring a table's dependence takes.

    Each pair of columns is multiplied over the rows, and decomposed. Each column is also ranked and searched.
    """
    return (rows + 10 * columns) * columns * (columns + 40)


def check_work(question: ColumnRows, settings: Settings) -> None:
    """Raise `OverBudgetError` if measuring these columns' dependence is too much work for one request."""
    rows, columns = len(question.points), sum(len(labels_of(one)) for one in question.points.columns.values())
    if (work := dependence_work(rows, columns)) <= (limit := settings.max_dependence_work):
        return
    most = sum(dependence_work(rows, count) <= limit for count in range(1, columns))
    raise OverBudgetError(
        f"{rows:,} rows of {columns:,} columns, counting each category, are too much work for one request: "
        f"{about(work)}, and the limit is {about(limit)}. "
        f"{f'Name at most {most:,} in `columns`, or keep' if most else 'Keep'} a shorter stretch with `from` and `to`.",
        fields=["columns", "from", "to"],
        hint="The setting is ERGOCERT_MAX_DEPENDENCE_WORK.",
    )
