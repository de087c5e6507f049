"""This sets up a fit's oracle bound, which gives the `theory` temperature and a section of the certificate."""

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.certificate.records.theory import Oracle, Remainder, countable
from ergocert.core.certificate.theory.training_chain import has_plain_rows, training_chain
from ergocert.core.errors import InputError
from ergocert.core.model import Model
from ergocert.core.network import Network
from ergocert.core.preparation.fit import FitRows
from ergocert.core.theory.oracle import OracleBound, gap_from_data, zero_one_excess
from ergocert.core.wording import about, number, upper

_SIZES = (1, 2, 5, 10, 20, 50, 100)
_LEVEL = 0.1


def _scaled_examples(rows: FitRows) -> tuple[Floats, Floats]:
    """Give the training examples' inputs and targets, as the network sees them."""
    examples, encoding = rows.examples, rows.encoding
    targets = encoding.scale_targets(examples.outcomes, examples.inputs)
    return examples.inputs[:, : len(encoding.network_inputs)], targets


def _kept_share(rows: FitRows) -> float:
    """Give the share of the theorem's rows that are trained on. The rest never move, and have no excess loss.

    The sampler's mean loss is over that share alone, so its temperature is that share of the theorem's.
    """
    return len(rows.examples.outcomes) / len(rows.examples.offered)


def oracle_bound(rows: FitRows, network: Network) -> tuple[OracleBound, list[str]]:
    """Set up the oracle bound for a fit, and list its assumptions. Raise `InputError` if the fit has none.

    Only the training rows are used, since the bound's temperature shapes the model.
    """
    spec, loss = rows.spec, rows.encoding.training_loss
    if network.outputs > 1:
        raise InputError("Its constants are derived for one target of numbers, or of two classes.")
    if spec.noise_deviation and not has_plain_rows(rows):
        raise InputError(
            "`noise_deviation` is for one step of one series, from named lags.", fields=["noise_deviation"]
        )
    delta = spec.delta / 2 if spec.dependence.basis == "finite_state" else spec.delta
    count, gap, assumptions = training_chain(rows, delta)
    if spec.dependence.basis != "declared":
        gap, delta = gap_from_data(gap, delta)
    inputs, targets = _scaled_examples(rows)
    bound = OracleBound(
        network,
        loss,
        count,
        gap,
        delta,
        input_bound=float(np.abs(inputs).max(initial=0)),
        target_bound=float(np.abs(targets).max()),
        choices=sum(scale.cost for scale in rows.encoding.scales.values()) + rows.shape_cost,
        noise_deviation=spec.noise_deviation and spec.noise_deviation / rows.encoding.scale_of(spec.targets[0]).divisor,
    )
    assumptions = [
        *assumptions,
        f"The best possible predictor stays within ±{network.output_bound:g} in scaled units.",
        f"Scaled inputs never pass ±{upper(bound.input_bound)}, which is only the largest in the training rows.",
        "The draw is an exact one from the Gibbs posterior, which the sampler only approaches.",
    ]
    if spec.noise_deviation:
        assumptions.append(
            f"You declared that the noise is Gaussian, with a deviation of {number(spec.noise_deviation)}."
        )
    elif not (spec.is_of_classes or bound.is_slow):
        assumptions.append(f"The scaled target never passes ±{upper(bound.target_bound)}, its largest in those rows.")
    if rows.encoding.level_places:
        assumptions.append("The loss is that of the network's whole correction to the level, before any is shrunk.")
    return bound, assumptions


def _too_short(rows: FitRows, bound: OracleBound) -> str | None:
    """Say that the rows are too few for the theorem to apply at their gap, or return None if they are enough."""
    if bound.rows * bound.gamma_ps >= 1:
        return None
    return (
        f"A row spans {rows.points.longest_lag:,} steps and γ_ps is {about(bound.gamma_ps)}, so the theorem needs "
        f"{about(1 / bound.gamma_ps)} training rows{_each(rows)}, and these count as {int(bound.rows):,}."
    )


def _each(rows: FitRows) -> str:
    """Give the words that follow a count of rows, where that count is for each of many series."""
    return " of each series" if rows.points.panel else ""


def theory_temperature(rows: FitRows, network: Network) -> float:
    """Return the temperature that the oracle bound prescribes. Raise `InputError` if the fit has no such bound."""
    try:
        bound = oracle_bound(rows, network)[0]
        if not (reason := _too_short(rows, bound)):
            return bound.temperature * _kept_share(rows)
    except InputError as error:
        reason = str(error)
    raise InputError(
        f"The `theory` temperature comes from the oracle bound, and there is none. {reason} Or use `tightest`.",
        fields=["theory"],
    )


def _remainder(bound: OracleBound, size: int) -> Remainder:
    """Record the remainder against the best network of `size` weights."""
    value = bound.remainder(size)
    return Remainder(
        size=size,
        remainder=value,
        zero_one_remainder=zero_one_excess(value) if bound.loss.is_of_classes else None,
        vacuous=value >= bound.trivial,
        rows_needed=countable(bound.rows_needed(size, _LEVEL)),
    )


def _statement(rows: FitRows, oracle: Oracle, fitted: Remainder) -> str:
    """Write what the oracle bound says of a network of the fitted size."""
    which = "At" if oracle.applies else "This fit did not use the theory's temperature, so this is no fact about it. At"
    statement = (
        f"{which} the theory's temperature, {about(oracle.temperature or 0)}, a draw's excess training loss is at most "
        f"{'3 times ' * (oracle.rate == 'fast')}that of the best network of {fitted.size} weights, plus "
        f"{upper(fitted.remainder)}. This is not a bound on risk, and it has a δ of its own."
    )
    if rows.spec.dependence.basis != "declared":
        statement += " It is conditional on the gap that was found from the training rows."
    if fitted.vacuous:
        statement += f" It says nothing here, since no excess can pass {number(oracle.trivial_bound or 0)}."
    if fitted.remainder > (loss := oracle.training_loss or 0):
        takes = f"about {about(oracle.rows_needed, 2)}" if oracle.rows_needed else "over 10¹⁵"
        statement += (
            f" To bring the remainder under the training loss, {about(loss)}, would take {takes} rows{_each(rows)}."
        )
    return statement


def oracle_section(rows: FitRows, model: Model) -> Oracle:
    """Write the certificate's section on the oracle bound, for the size of the fitted network."""
    applies, network, size = rows.spec.temperature == "theory", model.network, max(1, model.active_weights)
    try:
        bound, assumptions = oracle_bound(rows, network)
    except InputError as error:
        return Oracle(applies=applies, reason=str(error), statement=f"There is no oracle bound. {error}")

    inputs, targets = _scaled_examples(rows)
    loss = bound.loss.mean(network.forward(model.weights[model.network_index], inputs), targets) * _kept_share(rows)
    oracle = Oracle(
        applies=applies,
        gamma_ps=bound.gamma_ps,
        rows=bound.rows,
        rate="slow" if bound.is_slow else "fast",
        training_loss=loss,
        rows_needed=countable(bound.rows_needed(size, loss)),
        statement="",
        assumptions=assumptions,
    )
    if reason := _too_short(rows, bound):
        return oracle.model_copy(update={"reason": reason, "statement": f"There is no oracle bound. {reason}"})
    remainders = {one: _remainder(bound, one) for one in sorted({size, *_SIZES}) if one <= network.largest_size}
    found = {
        "temperature": bound.temperature * _kept_share(rows),
        "remainders": list(remainders.values()),
        "vacuous": remainders[size].vacuous,
        "trivial_bound": bound.trivial,
        "level": _LEVEL,
    }
    oracle = oracle.model_copy(update=found)
    return oracle.model_copy(update={"statement": _statement(rows, oracle, remainders[size])})
