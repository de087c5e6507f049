import numpy as np
import pandas as pd
import pytest

from ergocert.core.evidence.fingerprint import fingerprint
from tests.support.samples import read


def column(kind, seed):
    draws = np.random.default_rng(seed).random(6000)
    return {"numbers": draws.round(3), "coin": 1 * (draws < 0.5), "rare": np.where(draws < 0.03, "fault", "fine")}[kind]


@pytest.mark.parametrize("has_dates", [True, False])
@pytest.mark.parametrize("kind", ["numbers", "coin", "rare"])
def test_tables_match_where_they_share_rows_and_only_there(kind, has_dates):
    def prints(rows, seed=0, name="y"):
        dates = {"day": pd.date_range("2000", periods=6000)} if has_dates else {}
        return set(fingerprint(read(pd.DataFrame({**dates, name: column(kind, seed)})[rows], header_row=1), name))

    first = prints(slice(3000))
    assert all(first & prints(rows, name="renamed") for rows in (slice(3001), slice(1, 3001), slice(1500, 6000)))
    assert not first & (prints(slice(3000, 6000)) | prints(slice(3000), seed=1))
