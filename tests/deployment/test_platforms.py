"""Where Ergocert cannot run, it says so at once."""

import platform
import runpy
import sqlite3

import pytest

from ergocert.app.cli import admin
from ergocert.core.errors import SetupError
from ergocert.store.database import Database
from ergocert.store.settings import Settings
from tests.support.shared import ROOT


@pytest.mark.parametrize("command", [admin.serve, admin.worker])
def test_windows_is_told_of_wsl(monkeypatch, command):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    with pytest.raises(SetupError, match="WSL 2"):
        command()


def test_an_intel_mac_is_told_why_it_cannot_install(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    with pytest.raises(SystemExit, match="no build for Intel Macs"):
        runpy.run_path(ROOT / "setup.py")


def test_an_old_sqlite_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(SetupError, match=r"SQLite 3\.34\.1.*3\.35 or later"):
        Database(Settings(data_dir=tmp_path))
