"""The examples of today's manual and of the released ones, run against a real service."""

import re
import subprocess
import sys

import pytest

from ergocert.core import spec
from ergocert.core.certificate.theory import calculator
from ergocert.core.metrics.catalogue import NAMES
from ergocert.core.theory import smoothness
from tests.support.examples import LANGUAGES, PAGES, blocks, is_within, run
from tests.support.running import running
from tests.support.shared import ROOT

RELEASED_PAGES = sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("tests/releases/*/examples/*.md"))


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with running("embedded", tmp_path_factory.mktemp("service")) as started:
        yield started


def scripts_of(pages):
    return [(page, language) for page in pages for language in LANGUAGES if blocks(page, language)]


@pytest.mark.parametrize(("page", "language"), scripts_of(PAGES))
def test_a_pages_examples_lead_to_a_certificate(page, language, service, tmp_path):
    done = run(blocks(page, language), language, service, tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "With 95% confidence" in done.stdout
    assert "null" not in done.stdout.splitlines()


@pytest.mark.parametrize(("page", "language"), scripts_of(RELEASED_PAGES))
def test_a_released_pages_examples_still_work(page, language, service, tmp_path):
    script = blocks(page, language)
    if any(is_within(script, blocks(today, language)) for today in PAGES):
        pytest.skip("Today's manual has the same example, and it is run there.")
    done = run(script, language, service, tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "null" not in done.stdout.splitlines()


def test_a_released_example_is_skipped_only_while_all_its_lines_are_run():
    assert RELEASED_PAGES
    assert is_within("a\nb\n", "a\nnew\nb\n")
    assert not is_within("a\nb\n", "b\na\n")
    assert not is_within("a --flag\nb\n", "a --flags\nb\n")


@pytest.mark.parametrize("module", ["ergocert.app", "ergocert.worker"])
def test_both_modules_run_as_programs(module):
    assert "--help" in subprocess.check_output([sys.executable, "-m", module, "--help"], text=True)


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
