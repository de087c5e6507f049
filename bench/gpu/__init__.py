"""A bare GPU host can install nothing, so there the repository's folders are made the package by hand."""

import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

if find_spec("ergocert") is None:
    sys.modules["ergocert"] = ModuleType("ergocert")
    sys.modules["ergocert"].__path__ = [str(Path(__file__).parents[2])]
