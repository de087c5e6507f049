"""Values of the formulas, from an independent implementation."""

import json
from pathlib import Path


def reference(kind):
    cases = json.loads(Path(__file__).with_name("reference_values.json").read_text())[kind]
    assert cases
    return cases
