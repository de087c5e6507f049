import os

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.service.running")

# Waiting OpenMP threads spin, which slows the tests tenfold on a busy machine.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")
