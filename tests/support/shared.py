"""Published series, which live outside the repository."""

import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = Path(os.environ.get("ERGOCERT_SHARED", ROOT.parent / "shared"))


def shared_file(name):
    if not (path := SHARED / name).exists():
        pytest.skip(f"{name} is not in the folder that ERGOCERT_SHARED names")
    return path


def task(name):
    """The task, and its file's bytes."""
    found = json.loads(shared_file("tasks.json").read_text())["tasks"][name]
    return found, shared_file(f"data/{found['file']}").read_bytes()
