"""What `record` kept of each release."""

import gzip
import json
from pathlib import Path

import pytest

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.json.gz"))


def recorded(release, name):
    return json.loads(gzip.decompress((release / f"{name}.json.gz").read_bytes()))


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
