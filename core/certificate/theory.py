"""The oracle bound of one fit: its gap, its `theory` temperature, and its section of the certificate."""

from dataclasses import replace

import numpy as np

from ergocert.core.certificate.case import Case
from ergocert.core.certificate.document import Oracle, Remainder
from ergocert.core.certificate.phrases import about, upper
from ergocert.core.dependence.assess import assess
from ergocert.core.errors import InputError
from ergocert.core.rows.prepare import Problem
from ergocert.core.theory.oracle import OracleBound, gap_from_data

_SIZES = (1, 2, 5, 10, 20, 50, 100)
_LEVEL = 0.1


def oracle_bound(problem: Problem, case: Case) -> tuple[OracleBound, list[str]]:
    """With its assumptions. Only the training rows' columns are used, since the temperature shapes the model."""
    rows, spec = problem.rows, problem.spec
    ticks, is_counted = rows.ticks[rows.training], spec.dependence.basis == "finite_state"
    table = problem.table.take(slice(0, int(np.searchsorted(problem.table.ticks, ticks[-1])) + 1))
    delta = spec.delta / 2 if is_counted else spec.delta
    dependence = assess(replace(case.series, table=table, ticks=ticks), spec.dependence, delta)
    if (gap := dependence.rows_gap) is None:
        raise InputError(f"The training rows give no γ_ps. {dependence.report.reason}")
    if spec.dependence.basis != "declared":
        gap, delta = gap_from_data(gap, delta)
    if rows.training_count * gap < 1:
        raise InputError(f"{rows.training_count:,} training rows × a γ_ps of {gap:.3g} is under 1. Send more rows.")

    bound = OracleBound(
        problem.network,
        problem.encoding.loss,
        rows.training_count,
        gap,
        delta,
        input_bound=float(np.abs(rows.inputs[rows.training]).max()),
        target_bound=float(np.abs(problem.encoding.scale_targets(rows.outcomes[rows.training])).max()),
        choices=sum(scale.cost for scale in problem.encoding.scales.values()),
    )
    assumptions = [
        *dependence.report.assumptions,
        "The series is stationary, with no seasons.",
        f"The best possible predictor stays within ±{problem.network.output_bound:g} in scaled units.",
        f"Scaled inputs never pass ±{upper(bound.input_bound)}, nor the scaled target ±{upper(bound.target_bound)}. "
        "Those are only the largest values in the training rows.",
        "The draw is an exact one from the Gibbs posterior, which the sampler only approaches.",
    ]
    return bound, assumptions


def theory_temperature(problem: Problem, case: Case) -> float:
    try:
        return oracle_bound(problem, case)[0].temperature
    except InputError as error:
        raise InputError(f"The `theory` temperature needs the gap γ_ps. {error} Or use `tightest`.") from None


def oracle_section(problem: Problem, case: Case, size: int) -> Oracle:
    """`size` is that of the fitted network."""
    applies = problem.spec.temperature == "theory"
    try:
        bound, assumptions = oracle_bound(problem, case)
    except InputError as error:
        return Oracle(applies=applies, statement=f"There is no oracle bound. {error}")

    remainders = {
        count: Remainder(
            size=count,
            remainder=bound.remainder(count),
            vacuous=bound.remainder(count) >= bound.trivial,
            rows_needed=bound.rows_needed(count, _LEVEL),
        )
        for count in sorted({size, *_SIZES})
        if count <= problem.network.largest_size
    }
    own = remainders[size]
    which = "At" if applies else "This fit did not use the theory's temperature, so this is no fact about it. At"
    statement = (
        f"{which} the theory's temperature, {about(bound.temperature)}, a draw's "
        "excess training loss is at most 3 times "
        f"that of the best network of {size} weights, plus {upper(own.remainder)}. This is not a bound on risk, and it "
        "has a δ of its own."
    )
    if own.vacuous:
        statement += (
            f" It says nothing here, since no excess can pass {bound.trivial:g}. That is usual below millions of rows, "
            "where this temperature leaves a model barely off the prior."
        )
    return Oracle(
        applies=applies,
        gamma_ps=bound.gamma_ps,
        temperature=bound.temperature,
        remainders=list(remainders.values()),
        vacuous=own.vacuous,
        trivial_bound=bound.trivial,
        level=_LEVEL,
        statement=statement,
        assumptions=assumptions,
    )
