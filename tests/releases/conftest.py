import pytest

from tests.releases.recorded import RELEASES


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param
