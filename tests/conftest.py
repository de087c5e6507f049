import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.service.running")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")
