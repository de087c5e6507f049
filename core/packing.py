"""Pack some facts and arrays into bytes, for results that are kept for a while and can be worked out again."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from safetensors.numpy import load, save


def packed(facts: object, arrays: Sequence[Any]) -> bytes:
    """Pack some facts, as JSON, and a list of arrays into the bytes of one safetensors file."""
    named = {str(place): np.ascontiguousarray(array) for place, array in enumerate(arrays)}
    return save(named | {"facts": np.frombuffer(json.dumps(facts).encode(), np.uint8)})


def unpacked(data: bytes) -> tuple[Any, list[Any]]:
    """Read back the facts and the arrays that `packed` wrote."""
    named = load(data)
    facts = json.loads(named.pop("facts").tobytes())
    return facts, [named[str(place)].copy() for place in range(len(named))]


def in_groups(arrays: list[Any], size: int) -> list[list[Any]]:
    """Cut a list of arrays into groups of this size."""
    return [arrays[first : first + size] for first in range(0, len(arrays), size)]
