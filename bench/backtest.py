"""Whether certificates decide something on real series, and whether what they say then holds.

    python -m bench.backtest

A boosted model is trained on the first 40% of each series, certified one step ahead on the next 30%, and measured on
the last 30%. Its baseline is the better, on the training rows, of the last value and the value a season earlier.
"""

import statistics
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from ergocert.core.tables.columns import Column
from tests.support.samples import autoregression, certify, entry, read, table_of
from tests.support.shared import SHARED

AIR = {"missing": ["-200"], "day_first": True}
SERIES = {
    "Seattle, rain": ("seattle-rain.csv", {}, "rain"),
    "Seattle, highest temperature": ("seattle-rain.csv", {}, "max_temperature"),
    "Seattle, precipitation": ("seattle-rain.csv", {}, "amount_of_precipitation"),
    "bike hires": ("bike-hourly.csv", {"time": "dteday,hr"}, "cnt"),
    "bike hires, humidity": ("bike-hourly.csv", {"time": "dteday,hr"}, "hum"),
    "traffic": ("traffic.csv", {"duplicates": "first"}, "traffic_volume"),
    "air, carbon monoxide": ("air-quality.csv", AIR, "CO(GT)"),
    "air, benzene": ("air-quality.csv", AIR, "C6H6(GT)"),
    "air, nitrogen dioxide": ("air-quality.csv", AIR, "NO2(GT)"),
    "office, occupied": ("occupancy.txt", {"time": "none"}, "Occupancy"),
    "office, carbon dioxide": ("occupancy.txt", {"time": "none"}, "CO2"),
    "laser": ("laser.txt", {}, "column_1"),
    "Alofi, rain": ("alofi-rain.csv", {}, "rain"),
}
M4_SERIES = ("H1", "H100", "H200", "H300", "H400")


def tables():
    for name, (file, options, target) in SERIES.items():
        yield name, read((SHARED / "data" / file).read_bytes(), **options), target
    panel = pd.read_parquet(SHARED / "data" / "m4-hourly.parquet").reset_index()
    for name in M4_SERIES:
        rows = panel[(panel == name).any(axis=1)]
        frame = rows.select_dtypes("datetime").assign(y=rows.select_dtypes("float").iloc[:, 0])
        yield f"M4, {name}", read(frame), "y"


def boosted(table, target, trained):
    """The predictions for every row, and the baseline's lag."""
    values, seasons = table.values[target], [round(length) for length in table.clock.cycles() if length < 200]
    earlier = {lag: table.at_ticks(target, table.ticks - lag) for lag in sorted({*range(1, 9), *seasons})}
    features = [*earlier.values(), *(earlier[1] - earlier[lag] for lag in earlier if lag > 1)]
    if table.clock.has_calendar:
        local = table.clock.local(table.times)
        features += [local.hour, local.day_of_week]
    features, known = np.column_stack(features), trained & ~np.isnan(values + earlier[1])
    if table.columns[target].labels:
        model = HistGradientBoostingClassifier(max_depth=3, max_iter=30, random_state=0)
        return model.fit(features[known], values[known]).predict(features), 1
    # Trees cannot leave the levels that they were trained on, so they predict the change.
    model = HistGradientBoostingRegressor(loss="absolute_error", random_state=0)
    predictions = earlier[1] + model.fit(features[known], (values - earlier[1])[known]).predict(features)
    return predictions, min([1, *seasons], key=lambda lag: np.nanmean(np.abs(values - earlier[lag])[known]))


def with_predictions(table, target, predictions):
    column = table.columns[target].model_copy(update={"name": "boosted"}) if table.columns[target].labels else None
    columns = table.columns | {"boosted": column or Column(name="boosted", type="number")}
    return replace(table, columns=columns, values=table.values | {"boosted": predictions})


def trial(table, target):
    place = np.arange(len(table)) / len(table)
    predictions, lag = boosted(table, target, place < 0.4)
    middle = with_predictions(table, target, np.where((place >= 0.4) & (place < 0.7), predictions, np.nan))
    findings = certify(middle, target=target, prediction="boosted", horizon=1, baseline={"lag": lag})
    last, metric = (place >= 0.7) & ~np.isnan(predictions + table.values[target]), findings.metric
    misses = np.abs(predictions - table.values[target])[last]
    return findings, float(
        np.mean(misses > 0) if metric.definition.is_of_classes else np.minimum(misses, metric.cap).mean()
    )


def main():
    print(
        "| series | rows | measured | bound | bound ÷ measured | later | held | ÷ baseline | skill, past | long run |"
    )
    print("|---|--:|--:|--:|--:|--:|---|--:|--:|--:|")
    ratios, notes = {}, []
    for name, table, target in tables():
        findings, later = trial(table, target)
        found, compared = entry(findings, "long_run"), findings.comparisons[1]
        figures = f"withheld | | {later:.3g} |"
        if found.stands:
            ratios[name] = found.bound / found.empirical
            figures = (
                f"{found.bound:.3g} | {ratios[name]:.2f} | {later:.3g} | {'yes' if later <= found.bound else 'no'}"
            )
        notes += [f"{name}: {one.reason}" for one in (found, compared) if one.reason]
        better = " | ".join(
            f"{one.skill:.0%}" if one.better else "no" if one.stands else one.status for one in findings.comparisons
        )
        share = f"{compared.model_empirical / compared.baseline_empirical:.2f}" if compared.baseline_empirical else ""
        print(f"| {name} | {found.rows:,} | {found.empirical:.3g} | {figures} | {share} | {better} |")
    every, long = (
        statistics.median(ratios.values()),
        statistics.median(ratios[name] for name in SERIES if name in ratios),
    )
    print(f"\nThe median of bound ÷ measured is {every:.2f}, and {long:.2f} without M4's.\n", *notes, sep="\n")

    values = autoregression(np.random.default_rng(0), 100_000, 0.7)
    table, began = table_of(y=values, guess=0.7 * np.roll(values, 1)), time.perf_counter()
    certify(table, target="y", prediction="guess", horizon=1, baseline={"lag": 1})
    print(f"\nA certificate with a baseline on 100,000 rows takes {time.perf_counter() - began:.2f} s.")


if __name__ == "__main__":
    main()
