"""What `record` kept of each release."""

import gzip
import json
from pathlib import Path

import pandas as pd
import pytest

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/fitted.json.gz"))


def recorded(release, name):
    return json.loads(gzip.decompress((release / f"{name}.json.gz").read_bytes()))


def data_of(release, name):
    """The file that the certificate or fit of this name was made from."""
    return release / ("shops.csv" if name.endswith("series") else "data.csv")


def answers_of(fitted, release, name):
    """What a saved fit predicts and forecasts from its own rows and the later ones."""
    stored = data_of(release, name)
    later = release / ("later.csv" if stored.name == "data.csv" else "later-shops.csv")
    frame = pd.concat([pd.read_csv(stored), pd.read_csv(later)], ignore_index=True)
    # A path's inputs read further back than plain lags do.
    rows = frame if fitted.model.encoding.steps else frame[700:705]
    predictions = json.loads(fitted.predict(rows)[-5:].to_json(double_precision=15))
    return {"predictions": predictions, "forecast": fitted.forecast(frame)}


def changes(old, new, place="", tolerance=0.0):
    """Where `new` has lost or altered anything of `old`. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            if name in new:
                yield from changes(value, new[name], f"{place}.{name}", tolerance)
            else:
                yield f"{place}.{name} is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from changes(*pair, f"{place}.{index}", tolerance)
    elif new != (pytest.approx(old, rel=tolerance, abs=tolerance) if isinstance(old, float) else old):
        yield f"{place} was {old!r:.200}, and is {new!r:.200}"
