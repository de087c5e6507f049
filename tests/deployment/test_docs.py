"""The manual's examples, run against a real service.

A page's `sh` blocks run in order as one script, and so do its `python` blocks, in a folder that has only `.venv`.
A `make` command is checked with `make -n` instead, and 127.0.0.1:8000 stands for the test's service. Give any
other label, such as `text`, to a block that is not to be run.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from ergocert.core import spec
from ergocert.core.metrics.catalogue import NAMES
from ergocert.core.theory import calculator, smoothness
from tests.support.running import clean_environment, running
from tests.support.shared import ROOT

# An HTTP error must fail the script, though the pages leave that flag out.
PRELUDE = f"""set -euo pipefail
make() {{ command make -n -C '{ROOT}' "$@" > /dev/null; }}
curl() {{ command curl --show-error --fail-with-body "$@" || kill $$; }}
"""


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with running("embedded", tmp_path_factory.mktemp("service")) as started:
        yield started


def blocks(page, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL))


def run(script, language, service, folder):
    (folder / ".venv").symlink_to(Path(sys.executable).parents[1])
    script = script.replace("127.0.0.1:8000", f"127.0.0.1:{service.port}")
    command = ["bash", "-c", PRELUDE + script] if language == "sh" else [sys.executable, "-c", script]
    environment = clean_environment() | {"no_proxy": "127.0.0.1"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("page", "language"),
    [
        (page, language)
        for page in ("README.md", "docs/walkthrough.md", "docs/python.md", "docs/forecasting.md", "docs/monitoring.md")
        for language in ("sh", "python")
        if blocks(page, language)
    ],
)
def test_a_pages_examples_lead_to_a_certificate(page, language, service, tmp_path):
    done = run(blocks(page, language), language, service, tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "With 95% confidence" in done.stdout
    assert "null" not in done.stdout.splitlines()


@pytest.mark.parametrize("script", ["make no-such-target", "curl -s http://127.0.0.1:8000/v1/nothing | jq . || true"])
def test_a_broken_example_fails(script, service, tmp_path):
    assert run(script, "sh", service, tmp_path).returncode != 0


def test_every_route_is_listed(service):
    page, paths = (ROOT / "docs/api.md").read_text(), service.client.get("/openapi.json").json()["paths"]
    assert [path for path in paths if re.sub(r"{\w+_id}", "{id}", path) + "`" not in page] == []


def test_every_field_of_a_spec_is_listed():
    kinds = [spec.Spec, spec.ExternalSpec, spec.DependenceQuestion, spec.NetworkSpec, spec.DependenceSpec]
    kinds += [spec.MetricSpec, spec.Requirement, calculator.OracleQuestion, smoothness.Map, smoothness.SmoothBoundary]
    page = (ROOT / "docs/spec.md").read_text()
    names = {field.alias or name for kind in kinds for name, field in kind.model_fields.items()}
    names |= set(NAMES)
    assert {name for name in names if f"`{name}`" not in page} == set()
