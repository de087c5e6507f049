"""How often a total over a whole path falls under its quantiles, on the test windows of the `pasta` task.

python -m bench.forecast.totals
"""

import json

import pandas as pd

import ergocert
from bench.forecast.tasks import LEVELS, QUANTILES, windows
from tests.support.shared import SHARED

if __name__ == "__main__":
    task = json.loads((SHARED / "forecast-tasks.json").read_text())["tasks"]["pasta"]
    frame = pd.read_parquet(SHARED / "data" / "forecast" / "pasta.parquet")
    pasts, steps = list(windows(frame, task)), task["steps"]
    fields = {"steps": steps, "known_ahead": task["known_ahead"], "totals": [{"name": "all steps", "steps": steps}]}
    fitted = ergocert.fit(pasts[0].dropna(subset="y"), "y", quantiles=list(LEVELS), effort="quick", **fields)
    totals = pd.concat(
        fitted.path(past, total="all steps").join(
            frame.loc[past.index[past.y.isna()]].groupby("unique_id").y.sum(), on="unique_id"
        )
        for past in pasts
    )
    print(f"Of {len(totals)} totals of {steps} days, the means add up to {totals['mean'].sum() / totals.y.sum():.1%}.")
    for level, name in zip(LEVELS, QUANTILES, strict=True):
        under, within = (totals.y < totals[name]).mean(), (totals.y <= totals[name]).mean()
        print(f"The {level} quantile has {under:.1%} of the totals under it, and {within:.1%} at or under it.")
