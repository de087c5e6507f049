"""Plan a fit, making every check that can refuse it. This loads no torch, so that the API can check a spec."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from threadpoolctl import threadpool_limits

from ergocert.core.certificate.theory.oracle import theory_temperature
from ergocert.core.errors import InputError
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.forecasters.earlier_fit import BaselineFit
from ergocert.core.limits import Limits
from ergocert.core.origins.split import RowCounts, counts_with
from ergocert.core.preparation.backtest import Backtest
from ergocert.core.preparation.fit import FitRows, prepare
from ergocert.core.spec import Spec
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table


@dataclass(frozen=True)
class FitPlan:
    """A plan holds the rows of the model that is to be served, and the back-test unless the spec has a `holdout`."""

    rows: FitRows
    backtest: Backtest | None

    @property
    def is_sampled(self) -> bool:
        """Say whether the model trains on only a sample of the series."""
        return self.rows.table is not self.rows.shards.outline

    @cached_property
    def judged(self) -> TargetRows:
        """Give the first target's rows that bounds will count, and in a back-test also any that will lack an input.

        Of a large panel, they are those of the series that are trained on, unless the spec does not suit those.

        Raises:
            InputError: A metric, a requirement, the baseline or `by` does not suit the back-test's rows.
        """
        if (backtest := self.backtest) is None:
            return self.rows.targets[0]
        with threadpool_limits(1):
            if self.is_sampled:
                with suppress(InputError):
                    return (sample := backtest.on_sample()).targets(sample.points(), backtest.first.start)[0]
            return backtest.targets(backtest.points(), backtest.first.start)[0]

    @property
    def counts(self) -> RowCounts:
        """Count the rows that the served model trains on, and those that are held out."""
        if self.backtest is None:
            return self.rows.counts()
        counts = counts_with(self.rows, self.judged)
        if self.is_sampled:
            counts["predictions"] = len(self.backtest.first.rows) + self.backtest.origins.predictions
        return counts


def temperature_of(rows: FitRows) -> float | None:
    """Give the temperature that a fit's spec fixes, or None where the pilot is to find it.

    Raises:
        InputError: The spec asks for the theory's temperature, and these rows give none.
    """
    if rows.spec.temperature == "theory":
        return theory_temperature(rows, rows.shapes[0])
    return None if isinstance(rows.spec.temperature, str) else rows.spec.temperature


def plan_fit(table: Table | Shards, spec: Spec, limits: Limits, baseline_fit: BaselineFit | None = None) -> FitPlan:
    """Check a spec against a table, and prepare the rows of its fit and its back-test. Nothing is trained.

    `baseline_fit` is the earlier fit that the spec's baseline may name.

    Raises:
        InputError: The spec does not suit the table, there are too few rows, or the fit is past one of the `limits`.
    """
    # Threads reorder sums, and a retry must choose the same cap.
    with threadpool_limits(1):
        rows = prepare(table, spec, limits, baseline_fit)
        temperature_of(rows)
        if rows.spec.backtest is None:
            return FitPlan(rows, None)
        backtest = Backtest.of(rows, limits, baseline_fit)
        temperature_of(backtest.first.rows)
        return FitPlan(rows, backtest)


def checked_plan(table: Table, spec: Spec, limits: Limits, baseline_fit: BaselineFit | None = None) -> FitPlan:
    """Plan a fit, and also make at once the refusals that would otherwise wait until its back-test is certified."""
    plan = plan_fit(table, spec, limits, baseline_fit)
    plan.judged  # noqa: B018
    return plan
