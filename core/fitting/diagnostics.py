"""Report how a fit's search and sampling went."""

from collections.abc import Iterator, Sequence

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.bound.two_state import levels
from ergocert.core.certificate.records.certificate import Findings
from ergocert.core.fitting.result import Diagnostics, InputUse, Normalisers, TemperatureEstimate
from ergocert.core.fitting.stages import Pilot
from ergocert.core.metrics.scores import plain_scores
from ergocert.core.model import Model
from ergocert.core.pilot.choose import Choice
from ergocert.core.pilot.goals import dominant
from ergocert.core.preparation.fit import FitRows
from ergocert.core.sampler.smc import Run
from ergocert.core.spec import Spec
from ergocert.core.wording import counted

_PATH_FACTORS = 4.0 ** np.arange(-5, 3)
_SCORED_ROWS = 20_000
_CLEARLY = 0.04  # of the bound


def temperature_path(rows: FitRows, choice: Choice) -> Iterator[TemperatureEstimate]:
    """Yield the pilot's estimates of the bound and the training loss, at temperatures around the chosen one.

    Each is for the best start, or for the network that its temperature favours if that has the better estimate.
    """
    first, start = rows.targets[0], choice.starts[0]
    scored = slice(0, rows.training_count, 1 + rows.training_count // _SCORED_ROWS)
    inputs = rows.inputs[scored]
    has_bound = len(rows.targets) == 1 and first.metric.definition.is_loss
    for temperature in (choice.temperature * _PATH_FACTORS).tolist():
        rivals = [start] if temperature == choice.temperature else [start, dominant(choice.candidates, temperature)]
        estimate, candidate = min(
            ((choice.estimate(one, temperature), one) for one in rivals), key=lambda pair: pair[0]
        )
        predictions = rows.encoding.predictions(candidate.network.forward(candidate.centre, inputs), inputs)
        yield TemperatureEstimate(
            temperature=temperature,
            weights=candidate.size,
            bound=first.metric.units.from_fraction(min(1.0, estimate.bound)) if has_bound else None,
            training_loss=estimate.risk,
            training_score=plain_scores(first.guide, predictions[0], first.outcomes[scored]),
        )


def diagnose(pilot: Pilot, model: Model, runs: Sequence[Run], replicas: int, backend: str) -> Diagnostics:
    """Sum up the sampler's runs: the effective sample size, acceptance rates, log Ẑ, and each input's use."""
    used = np.minimum(model.shares @ model.network.inputs_read(model.weights), 1.0).tolist()
    spread = np.sqrt(model.log_zs.reshape(-1, replicas).var(axis=1, ddof=1).mean())
    return Diagnostics(
        backend=backend,
        effective_sample_size=1 / (model.shares**2).sum(),
        least_effective_share=min(run.least_effective_fraction for run in runs),
        acceptance={name: float(np.mean([run.acceptance[name] for run in runs])) for name in runs[0].acceptance},
        log_z=Normalisers(runs=model.log_zs.tolist(), spread=spread),
        path=pilot.path,
        inputs=[
            InputUse(**dict(item.facts), used=mass)
            for item, mass in zip(model.encoding.network_inputs, used, strict=True)
        ],
    )


def effort_warnings(spec: Spec, scores: Sequence[float], spread: float, findings: Findings) -> Iterator[str]:
    """Yield a warning if more `effort` would probably tighten the PAC-Bayes bounds.

    `scores` are those of the search's best networks, and `spread` is the deviation of log Ẑ between like runs.
    """
    entry = findings.bounds[0]
    if spec.effort == "thorough" or spec.temperature != "tightest" or not entry.stands:
        return
    if not findings.metric.definition.is_loss:
        return
    assert entry.complexity is not None
    assert entry.blocks is not None
    assert entry.growth is not None
    # A log Ẑ that varies by s falls short by about s²/2, or by a few s where it is far from normal.
    nats = entry.complexity.total - np.array([0.0, min(spread**2 / 2, 3 * spread)])
    now, at_best = levels(entry.growth - nats / entry.blocks, tilts=np.array([entry.tilt]))
    if at_best < (1 - _CLEARLY) * now:
        sign = f"like runs of the sampler differ by {spread:.0f} nats"
    elif len(scores) > 1 and (gap := scores[1] / scores[0] - 1) > _CLEARLY:
        sign = f"the search's next best network has a bound {gap:.0%} higher, so it has not settled"
    else:
        return
    yield f"More `effort` would probably tighten the pac_bayes bounds: {sign}."


def level_warnings(model: Model, outcomes: Floats) -> Iterator[str]:
    """Yield warnings if a model is only its simple forecast, or forecasts the median of mostly zero outcomes."""
    encoding = model.encoding
    levels = [item.summary for item in encoding.inputs if item.role == "level" and item.summary]
    if model.is_level:
        words = levels[0].words(encoding.clock.dates)
        yield f"There are too few rows that vary to fit and test a network, so the model is a simple forecast: {words}."
    elif count := sum(fold.is_level for fold in model.folds):
        yield f"The back-test forecast the level in {counted(count, 'fold')}, with too few rows for a network."
    if encoding.shrinkage == 0 and not model.is_level:
        cleaning = " It passes over spikes, and starts afresh at a shift." * (levels[0].statistic != "zero")
        yield (
            "No network was shown to improve on the best simple forecast in the training rows, so the model is that "
            f"forecast: {levels[0].words(encoding.clock.dates)}.{cleaning}"
        )
    seasons = [one.encoding.outlook.seasons for one in (model, *model.folds) if one.encoding.outlook]
    if count := sum(theirs != seasons[0] for theirs in seasons):
        yield (
            f"In {counted(count, 'fold')} of the back-test, there were too few rows to use the season of "
            f"{encoding.clock.dates.span(seasons[0][-1])}. This model uses it, so may do better than was measured."
        )
    # A level of 0 also suits outcomes that lie on both sides of it.
    is_mostly_zero = (np.mean(outcomes == 0, axis=0) > 0.5).any()
    if is_mostly_zero and any(level.statistic == "zero" for level in levels) and encoding.loss == "absolute":
        yield 'This model forecasts the median, and most outcomes are 0. For their mean, set `loss` to "square".'
