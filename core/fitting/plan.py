"""Plan a fit, making every check that can refuse it. This loads no torch, so that the API can check a spec."""

from typing import NamedTuple

from threadpoolctl import threadpool_limits

from ergocert.core.certificate.theory.oracle import theory_temperature
from ergocert.core.forecasters.earlier_fit import BaselineFit
from ergocert.core.limits import Limits
from ergocert.core.preparation.fit import FitRows, prepare
from ergocert.core.spec import Spec
from ergocert.core.tables.table import Table


class FitPlan(NamedTuple):
    """A plan holds a fit's prepared rows, and its temperature if that is already known."""

    rows: FitRows
    temperature: float | None  # None where the pilot is to find it


def plan_fit(table: Table, spec: Spec, limits: Limits, baseline_fit: BaselineFit | None = None) -> FitPlan:
    """Check a spec against a table, and prepare the rows and any fixed temperature of its fit. Nothing is trained.

    `baseline_fit` is the earlier fit that the spec's baseline may name.

    Raises:
        InputError: The spec does not suit the table, there are too few rows, or the fit is past one of the `limits`.
    """
    # Threads reorder sums, and a retry must choose the same cap.
    with threadpool_limits(1):
        rows = prepare(table, spec, limits, baseline_fit)
        if spec.temperature == "theory":
            return FitPlan(rows, theory_temperature(rows, rows.shapes[0]))
    return FitPlan(rows, None if isinstance(spec.temperature, str) else spec.temperature)
