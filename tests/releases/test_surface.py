"""Routes, fields, flags, settings and documented imports are only ever added to."""

import subprocess
import sys
from copy import deepcopy

import pytest

from ergocert.app.api.factory import create_app
from ergocert.store.settings import Settings
from tests.releases import surface
from tests.releases.openapi import Comparison
from tests.releases.recorded import changes, recorded


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    return create_app(Settings(data_dir=tmp_path_factory.mktemp("openapi"))).openapi()


def test_no_route_or_field_is_lost(release, document):
    assert list(Comparison(recorded(release, "openapi"), document).breaks()) == []


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda paths, _: paths.pop("/v1/dependence"), "post /v1/dependence is gone"),
        (lambda paths, _: paths["/v1/fits"]["get"]["parameters"].pop(0), "get /v1/fits.query.limit is gone"),
        (lambda _, schemas: schemas["Entry"]["properties"].pop("tilt"), ".bounds[].tilt is gone"),
        (lambda _, schemas: schemas["Entry"]["properties"]["rows"].update(type="string"), "is no longer integer"),
        (lambda _, schemas: schemas["Spec"]["required"].append("seed"), "body.seed is now required"),
        (lambda _, schemas: schemas["Spec"]["properties"]["holdout"].update(maximum=0.5), "a tighter maximum"),
        (lambda _, schemas: schemas["MetricSpec"]["properties"]["name"]["enum"].remove("brier"), "lost ['brier']"),
    ],
)
def test_a_document_that_breaks_a_program_is_caught(release, spoil, expected):
    spoiled = deepcopy(old := recorded(release, "openapi"))
    spoil(spoiled["paths"], spoiled["components"]["schemas"])
    assert any(line.endswith(expected) for line in Comparison(old, spoiled).breaks())


def test_no_flag_or_setting_is_lost_and_no_new_flag_is_required(release):
    old, commands = recorded(release, "surface"), surface.command_surface()
    assert list(changes(old["commands"], commands)) == []
    for command, flags in old["commands"].items():
        assert [flag for flag, facts in commands[command].items() if facts["required"] and flag not in flags] == []
    assert set(old["settings"]) <= set(surface.settings_surface())


def call_breaks(old, new):
    """A parameter may gain a default."""
    optional = {one["name"] for one in old if "default" in one}
    needed = [one for one in new if "default" not in one and not one["kind"].startswith("VAR")]
    new = [one if one["name"] in optional else {"name": one["name"], "kind": one["kind"]} for one in new]
    by_place = [one for one in old if one["kind"] == "POSITIONAL_OR_KEYWORD"]
    return (
        new[: len(by_place)] != by_place or any(one not in new for one in old) or any(one not in old for one in needed)
    )


def test_every_documented_call_still_works(release):
    old = recorded(release, "surface")["python"]
    for name, members in surface.python_surface(old).items():
        for member, parameters in old[name].items():
            assert member in members, f"{name}.{member} is gone"
            assert not (parameters and call_breaks(parameters, members[member])), f"{name}.{member} has changed"


@pytest.mark.parametrize(
    ("changed", "breaks"),
    [
        (lambda a, b=1, *, c=2: None, False),
        (lambda a=0, b=1: None, False),
        (lambda a, b: None, True),
        (lambda a, c=2, b=1: None, True),
        (lambda a, b=2: None, True),
        (lambda a, b=1, *, c: None, True),
    ],
)
def test_a_signature_that_breaks_a_call_is_caught(changed, breaks):
    assert call_breaks(surface.parameters_of(lambda a, b=1: None), surface.parameters_of(changed)) == breaks


@pytest.mark.parametrize("module", ["ergocert.app", "ergocert.worker"])
def test_both_modules_still_run(module):
    assert "--help" in subprocess.check_output([sys.executable, "-m", module, "--help"], text=True)
