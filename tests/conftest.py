import os

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.service.running")

# Waiting OpenMP threads spin, which slows the tests tenfold on a busy machine.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def group_of(item):
    """Tests that share running services go to one process, and so do those of one file."""
    return "services" if item.path.parent.name == "service" and item.path.stem != "test_deployed" else item.path.stem


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.xdist_group(group_of(item)))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The slow groups go first, so that the processes finish together."""
    items.sort(key=lambda item: item.path.parent.name != "service")
