"""This sets up a fit's oracle bound, which gives the `theory` temperature and a section of the certificate."""

import numpy as np

from ergocert.core.certificate.records.theory import Oracle, Remainder, countable
from ergocert.core.dependence.assess import assess
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.errors import InputError
from ergocert.core.network import Network
from ergocert.core.origins.cycles import covered_seasons
from ergocert.core.preparation.fit import FitRows
from ergocert.core.theory.oracle import OracleBound, gap_from_data, zero_one_excess
from ergocert.core.wording import about, number, upper

_SIZES = (1, 2, 5, 10, 20, 50, 100)
_LEVEL = 0.1


def oracle_bound(rows: FitRows, network: Network) -> tuple[OracleBound, list[str]]:
    """Set up the oracle bound for a fit, and list its assumptions. Raise `InputError` if the fit has none.

    Only the training rows are used, since the bound's temperature shapes the model.
    """
    spec, target = rows.spec, rows.targets[0]
    if network.outputs > 1:
        raise InputError("Its constants are derived for one target of numbers, or of two classes.")
    if rows.encoding.training_loss.oracle_constants is None:
        raise InputError("Its constants are derived for the square and the logistic loss.")
    if spec.is_automatic or rows.layout.is_pooled or rows.layout.every > 1:
        raise InputError("It is derived for one series, one step, and `inputs` that are named lags.", fields=["inputs"])
    points = rows.points.take(rows.training)
    states = target.main.states and target.main.states.until(points.ticks[-1])
    delta = spec.delta / 2 if states else spec.delta
    trajectory = Trajectory(points, covered_seasons(spec.seasons or [], len(points)), states, target=target.target.name)
    dependence = assess(trajectory, spec.dependence, delta)
    if (gap := dependence.rows_gap) is None:
        raise InputError(f"The training rows give no γ_ps. {dependence.report.reason}")
    if spec.dependence.basis != "declared":
        gap, delta = gap_from_data(gap, delta)
    if rows.training_count * gap < 1:
        raise InputError(f"{rows.training_count:,} training rows × a γ_ps of {gap:.3g} is under 1. Send more rows.")

    bound = OracleBound(
        network,
        rows.encoding.training_loss,
        rows.training_count,
        gap,
        delta,
        input_bound=float(np.abs(rows.inputs[rows.training]).max()),
        target_bound=float(
            np.abs(rows.encoding.scale_targets(rows.outcomes[rows.training], rows.inputs[rows.training])).max()
        ),
        choices=sum(scale.cost for scale in rows.encoding.scales.values()) + rows.shape_cost,
        noise_deviation=spec.noise_deviation
        and spec.noise_deviation / rows.encoding.scale_of(target.target.name).divisor,
    )
    assumptions = [
        *dependence.report.assumptions,
        "The series is stationary, with no seasons.",
        f"The best possible predictor stays within ±{network.output_bound:g} in scaled units.",
        f"Scaled inputs never pass ±{upper(bound.input_bound)}, which is only the largest in the training rows.",
        "The draw is an exact one from the Gibbs posterior, which the sampler only approaches.",
    ]
    if spec.noise_deviation:
        assumptions.append(
            f"You declared that the noise is Gaussian, with a deviation of {number(spec.noise_deviation)}."
        )
    elif not spec.is_of_classes:
        assumptions.append(f"The scaled target never passes ±{upper(bound.target_bound)}, its largest in those rows.")
    return bound, assumptions


def theory_temperature(rows: FitRows, network: Network) -> float:
    """Return the temperature that the oracle bound prescribes. Raise `InputError` if the fit has no such bound."""
    try:
        return oracle_bound(rows, network)[0].temperature
    except InputError as error:
        raise InputError(
            f"The `theory` temperature comes from the oracle bound, and there is none. {error} Or use `tightest`.",
            fields=["theory"],
        ) from None


def oracle_section(rows: FitRows, network: Network, size: int) -> Oracle:
    """Write the certificate's section on the oracle bound. `size` counts the fitted network's active weights."""
    applies = rows.spec.temperature == "theory"
    try:
        bound, assumptions = oracle_bound(rows, network)
    except InputError as error:
        return Oracle(applies=applies, statement=f"There is no oracle bound. {error}")

    remainders = {
        count: Remainder(
            size=count,
            remainder=bound.remainder(count),
            zero_one_remainder=zero_one_excess(bound.remainder(count)) if bound.loss.is_of_classes else None,
            vacuous=bound.remainder(count) >= bound.trivial,
            rows_needed=countable(bound.rows_needed(count, _LEVEL)),
        )
        for count in sorted({size, *_SIZES})
        if count <= network.largest_size
    }
    fitted = remainders[size]
    which = "At" if applies else "This fit did not use the theory's temperature, so this is no fact about it. At"
    statement = (
        f"{which} the theory's temperature, {about(bound.temperature)}, a draw's excess training loss is at most 3 "
        f"times that of the best network of {size} weights, plus {upper(fitted.remainder)}. This is not a bound on "
        "risk, and it has a δ of its own."
    )
    if rows.spec.dependence.basis != "declared":
        statement += " It is conditional on the gap that was found from the training rows."
    if fitted.vacuous:
        statement += (
            f" It says nothing here, since no excess can pass {number(bound.trivial)}. That is usual below millions "
            "of rows, where this temperature leaves a model barely off the prior."
        )
    return Oracle(
        applies=applies,
        gamma_ps=bound.gamma_ps,
        temperature=bound.temperature,
        remainders=list(remainders.values()),
        vacuous=fitted.vacuous,
        trivial_bound=bound.trivial,
        level=_LEVEL,
        statement=statement,
        assumptions=assumptions,
    )
