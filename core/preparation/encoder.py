"""Choose a fit's encoding, which is its features and its scales, from the training rows alone."""

import math

from ergocert.core.arrays import Floats
from ergocert.core.evidence.classes import decision_of
from ergocert.core.features.automatic import Choices, choose_groups, choose_level, gains_from_days, other_columns
from ergocert.core.features.calendar import NO_HOLIDAYS, holidays_of
from ergocert.core.features.candidates import Candidates
from ergocert.core.features.catalogue import features_for
from ergocert.core.features.encoding import Encoding
from ergocert.core.features.feature import labels_of, reach_of
from ergocert.core.features.history import Histories
from ergocert.core.features.label_groups import LabelGroups
from ergocert.core.features.outlook import Driver, Outlook
from ergocert.core.features.own_past import own_past
from ergocert.core.features.scaling import Scale, scale_from_data, scale_from_range
from ergocert.core.features.transform import SHRINKAGES
from ergocert.core.origins.holdout import Holdout
from ergocert.core.origins.points import Points
from ergocert.core.spec import Spec
from ergocert.core.tables.table import Table

_MOST_DRIVERS = 8
_RARE = 0.01
_SPECIAL_YEARS, _MOST_SPECIAL_STEPS = 3, 4000  # but always one year
_EASTER_DAYS = 36  # by which a holiday may move from one year to the next


def _outlook(table: Table, spec: Spec, candidates: Candidates) -> Outlook:
    """Settle how the targets' past is read, from the spec, the clock and the series' length."""
    cycles = table.clock.named_cycles()
    named = spec.known_ahead if spec.is_automatic else []
    drivers = [Driver(column=name, label=label) for name in named for label in labels_of(table.columns[name])]
    counts_holidays = bool(spec.holidays) and "week" not in cycles
    summaries = [*candidates.forecasts(), *candidates.fitted(bool(drivers) or counts_holidays)]
    summaries += map(candidates.scale, list(summaries))
    week, year = round(cycles.get("week", 0)), cycles.get("year", 0)
    by_date = 0 < week <= 7 and candidates.length >= 2 * year
    years = max(1, min(_SPECIAL_YEARS, _MOST_SPECIAL_STEPS // max(year, 1)))
    is_special = week == cycles.get("week") and (by_date or spec.holidays)
    return Outlook(
        seasons=candidates.seasons,
        memory=max(one.reach for one in summaries),
        drivers=drivers[:_MOST_DRIVERS],
        counts_holidays=counts_holidays,
        week=week if is_special else None,
        special_days=math.ceil(year * (years + _EASTER_DAYS / 365)) if is_special else None,
        by_date=by_date,
    )


def choose_encoding(
    histories: Histories, spec: Spec, holdout: Holdout, examples: Points, warnings: list[str]
) -> tuple[Encoding, float]:
    """Choose the features and the targets' levels. Also return what those choices cost a bound, in nats.

    The columns of numbers have no scales yet, because those come from the features' values.
    """
    assert spec.loss is not None
    table, known = histories.table, holdout.points
    holidays = holidays_of(spec.holidays, table) if spec.holidays else NO_HOLIDAYS
    candidates = Candidates.of(table.clock, spec.seasons or [], holdout.length, spec.furthest)
    has_levels = (spec.is_automatic or table.panel is not None) and not spec.is_of_classes
    outlook = _outlook(table, spec, candidates)
    pasts = {name: own_past(histories, name, outlook, holidays) for name in spec.targets if has_levels}
    levels = {name: choose_level(past, examples, name, spec, candidates) for name, past in pasts.items()}
    others, groups, cost = list[str](), dict[str, LabelGroups](), 0.0
    if spec.is_automatic:
        training = table.take(table.places(known.ticks, known.series_ids)[holdout.trains])
        others, static, cost = other_columns(table, training, spec, warnings)
        for name, chosen in list(levels.items())[:1]:
            groups = choose_groups(pasts[name], examples, name, chosen, table, static)
    if outlook.week and levels:
        is_gain = any(gains_from_days(pasts[name], examples, name, one.level) for name, one in levels.items())
        outlook, cost = outlook.model_copy(update={"only_closures": not is_gain}), cost + math.log(2)
    # Beside its level, each target's training rows choose its shrinkage, and whether it may be negative.
    cost += sum(chosen.cost + math.log(2 * len(SHRINKAGES)) for chosen in levels.values())

    features = features_for(Choices(table, spec, candidates, outlook, levels, others, groups))
    full_history = min(reach_of(features, spec.horizon), holdout.length) // 2
    span = {"span": outlook.reach}
    features = [one.model_copy(update=span) if one.summary and one.column in levels else one for one in features]
    # A new item is forecast from its first row, since the network has learnt from the other series' first rows.
    least_history = 1 if table.panel and levels else candidates.least_history
    reads_history, decision = spec.is_automatic or has_levels, decision_of(table, spec)

    def is_floored(name: str) -> bool:
        """Say whether a target is never negative, but for a panel's rare values, such as returns among sales."""
        return bool((known.values[name][0][holdout.trains] < 0).mean() <= _RARE * bool(table.panel))

    encoding = Encoding(
        clock=table.clock,
        horizon=spec.horizon,
        loss=spec.loss,
        quantile=spec.priced_quantile if spec.loss == "pinball" else None,
        targets=[table.columns[name] for name in spec.targets],
        ranges={name: ends for name, ends in spec.ranges.items() if name in spec.targets and not spec.is_of_classes},
        columns=[table.columns[name] for name in dict.fromkeys(one.column for one in features if one.reads_column)],
        inputs=features,
        scales={name: Scale(cost=one.cost) for name, one in groups.items()},
        steps=spec.steps,
        known_ahead=(spec.steps and spec.known_ahead) or None,
        series_by=table.panel.by if table.panel else None,
        holidays=list(holidays.dates) or None,
        holiday_names=list(holidays.names) or None,
        outlook=outlook if levels else None,
        least_history=least_history if reads_history else None,
        full_history=full_history if reads_history else None,
        never_negative=[name for name in levels if is_floored(name)] or None,
        decision=None if decision.is_likeliest else decision,
    )
    return encoding, cost


def with_scales(encoding: Encoding, spec: Spec, examples: Points, values: Floats) -> Encoding:
    """Give a scale to each column of numbers that has no level. `values` are the examples' inputs."""

    def scale_of(name: str) -> Scale:
        """Scale a column by its declared range, or else by its values in the examples."""
        if name in spec.ranges:
            return scale_from_range(*spec.ranges[name])
        if name in spec.targets:
            return scale_from_data(examples.values[name][0])
        return scale_from_data(values[:, [one.column == name and one.units == "column" for one in encoding.inputs]])

    names = dict.fromkeys(column.name for column in (*encoding.targets, *encoding.columns) if column.type == "number")
    scales = {name: scale_of(name) for name in names if name not in encoding.level_places}
    return encoding.model_copy(update={"scales": encoding.scales | scales})
