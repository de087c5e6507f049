"""Check a fit's quantiles and totals against its table, and fill in their defaults."""

from ergocert.core.errors import InputError, quote
from ergocert.core.spec import Spec, Total
from ergocert.core.tables.static_labels import static_labels
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import find_name

_USUAL_LEVELS = (0.1, 0.5, 0.9)


def _checked(table: Table, total: Total) -> Total:
    """Return a total with its columns named as in the table, or raise an InputError if they do not group its series."""
    if total.by is None:
        return total
    if table.panel is None and total.by:
        raise InputError(
            f"The total {quote(total.name)} adds up groups of series, and this data set has one series. Upload it "
            "with `series_by`, or give the total only `steps`.",
            fields=["totals", "series_by"],
        )
    names = [*(table.panel.by if table.panel else ()), *table.columns]
    by = list(dict.fromkeys(find_name(name, names, "totals") for name in total.by))
    for name in (name for name in by if table.panel and name not in table.panel.by):
        static_labels(table, name)
    return total.model_copy(update={"by": by})


def resolve_quantiles(table: Table, spec: Spec) -> Spec:
    """Return the spec with its levels in order and its totals checked. The loss must already be filled in.

    Raises:
        InputError: The target is not one of numbers, or a total's columns do not group the series.
    """
    if not (spec.quantiles or spec.totals):
        return spec
    if not spec.has_means:
        field = "quantiles" if spec.quantiles else "totals"
        raise InputError(
            f"`{field}` is for one target of numbers. Classes come with their probabilities.", fields=[field]
        )
    levels = sorted(set(_USUAL_LEVELS if spec.quantiles is None else spec.quantiles))
    totals = [_checked(table, total) for total in spec.totals or []]
    return spec.model_copy(update={"quantiles": levels, "totals": totals or None})
