"""Refuse a question whose outcomes would be made up, where a file's rows were summed or filled in."""

from ergocert.core.errors import InputError, quote
from ergocert.core.spec import AnySpec
from ergocert.core.tables.amounts import amount_names
from ergocert.core.tables.table import Table


def check_amounts(table: Table, spec: AnySpec) -> None:
    """Raise an InputError if the target was not taken as an amount, and so was carried on or averaged."""
    if not any(column.is_amount for column in table.columns.values()):
        return
    is_filled = any(column.absent for column in table.columns.values())
    for target in (table.column(name, "target") for name in spec.targets):
        if not target.is_amount and (target.type == "number" or target.labels == ["1", "2"]):
            fate = "it keeps its last value on a step with no row" if is_filled else "its rows are not summed"
            raise InputError(
                f"The target {quote(target.name)} was not taken as an amount like {amount_names(table)}, so {fate}. "
                "If it is one, name it in `numbers`. If not, set `absent` to gap, and any `duplicates` to mean.",
                fields=["numbers", "absent", "duplicates"],
            )
