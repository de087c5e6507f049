import os

import pytest
from hypothesis import settings

from ergocert.store import platforms

pytest.register_assert_rewrite("tests.support.running")
pytest_plugins = ["tests.support.fixtures"]

# Waiting OpenMP threads spin, which slows the tests tenfold on a busy machine.
os.environ.setdefault("OMP_NUM_THREADS", "1")

platforms.collect_less_often()

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def uses_shared_services(item):
    return bool({"service", "shared"} & set(item.fixturenames)) and item.path.parent.name not in ("web", "deployment")


def pytest_itemcollected(item):
    """Tests that share running services go to one process, and so do those of one file."""
    group = "services" if uses_shared_services(item) else f"{item.path.parent.name}-{item.path.stem}"
    item.add_marker(pytest.mark.xdist_group("upgraded" if "upgraded" in item.fixturenames else group))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The slow groups go first, so that the processes finish together."""
    items.sort(key=lambda item: (not uses_shared_services(item), item.path.parent.name != "deployment"))
