"""The package as users install it, away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.running import clean_environment
from tests.support.shared import ROOT

PACKAGES = ("app", "core", "migrations", "store", "worker")
SURFACE = "import ergocert; assert all(getattr(ergocert, name) for name in ergocert.__all__)"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    copy = tmp_path_factory.mktemp("repository")
    for package in (*PACKAGES, "package"):
        shutil.copytree(ROOT / package, copy / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / name, copy)
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-mx"],
    ):
        run("git", *step, cwd=copy)
    return copy


def install(origin, repository, folder):
    """In a new environment, which borrows this one's libraries, but not its editable Ergocert."""
    venv.create(home := folder / "environment", symlinks=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": home}))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(home / "bin/python", "-m", "pip", "install", "--no-deps", "--no-build-isolation", "-I", origin, cwd=folder)
    expected = {path.relative_to(repository) for package in PACKAGES for path in (repository / package).rglob("*.*")}
    assert {path for path in expected if not (site / "ergocert" / path).exists()} == set()
    assert str(site) in run(home / "bin/python", "-c", "import ergocert.core as c; print(c.__file__)", cwd=folder)
    assert (site / "ergocert" / "py.typed").exists()
    run(home / "bin/python", "-c", SURFACE, cwd=folder, env=clean_environment())
    return home / "bin/ergocert"


def test_it_installs_whole_from_git(repository, tmp_path):
    assert "certify" in run(install(f"git+{repository.as_uri()}", repository, tmp_path), "--help", cwd=tmp_path)


@pytest.mark.extended
def test_the_demo_works_once_installed_from_a_wheel(repository, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, repository)
    (wheel,) = tmp_path.glob("*.whl")
    printed = run(install(wheel, repository, tmp_path), "demo", cwd=tmp_path, env=clean_environment())
    assert printed.startswith("Verdict: passed.")
    assert "from 1 Jan 2016 to" in printed
    assert "90% intervals:\n2016-01-01" in printed
