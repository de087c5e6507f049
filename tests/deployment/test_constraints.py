"""The versions that `make` and the image install."""

import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.shared import ROOT


def test_every_dependency_is_pinned_to_a_plain_version_within_its_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]
    pins = {canonicalize_name(name): version for name, version in (line.split("==") for line in lines)}
    assert [version for version in pins.values() if "+" in version] == []
    for needed in map(Requirement, [*project["dependencies"], *project["optional-dependencies"]["dev"]]):
        # Each CUDA build of torch requires a Triton of its own.
        assert needed.name == "triton" or pins[canonicalize_name(needed.name)] in needed.specifier
