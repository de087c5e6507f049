"""The Triton kernel with no GPU: its results under Triton's interpreter, and that it compiles. Neither shows speed."""

import os
import subprocess
import sys

import pytest

from tests.support.running import lacking

pytestmark = pytest.mark.slow


def run_alone(function, **environment):
    """Triton reads its mode when it is imported."""
    if sys.platform != "linux":
        pytest.skip("Triton is for Linux")
    program = f"from tests.core.backends.triton_checks import {function}; {function}()"
    done = subprocess.run([sys.executable, "-c", program], env=os.environ | environment, capture_output=True, text=True)
    if "No module named 'triton'" in done.stderr:
        lacking("Triton is not installed")
    assert done.returncode == 0, done.stderr


def test_interpreted_it_agrees_with_float64_and_a_broken_one_does_not():
    run_alone("interpret", TRITON_INTERPRET="1")


@pytest.mark.extended
def test_it_compiles_for_sm_80_and_sm_90_with_no_atomics(tmp_path):
    run_alone("compile_some", TRITON_INTERPRET="0", TRITON_CACHE_DIR=str(tmp_path))


def test_the_gpu_command_needs_only_torch_triton_and_numpy():
    run_alone("on_a_bare_host", TRITON_INTERPRET="1")
