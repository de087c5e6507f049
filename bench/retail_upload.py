"""How reading a panel grows up to M5's size, in each of its layouts.

    python -m bench.retail_upload [--shares 0.1 1] [--layouts across down long]

Each reading runs in a fresh process, and includes describing the table and writing it as Parquet, as an upload does.
Memory is that process's peak resident size.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from bench.upload import in_fresh_process, resident_megabytes
from ergocert.core.limits import Limits
from ergocert.core.tables.description import describe_table
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.read import read_upload
from ergocert.core.tables.shards import Shards

SERIES, DAYS = 30_490, 1_941
LAYOUTS = {"across": "CSV, a row for each series", "down": "CSV, a column for each series", "long": "Parquet, long"}


def write(layout, count, path):
    """Write made-up sales, and return their sum."""
    random, days = np.random.default_rng(0), pd.date_range("2011-01-29", periods=DAYS)
    sales = random.poisson(random.gamma(0.7, 1.6, (count, 1)), (count, DAYS))
    names = [f"FOODS_3_{place // 10:04}_CA_{place % 10}_evaluation" for place in range(count)]
    if layout == "long":
        ids = pa.DictionaryArray.from_arrays(np.repeat(np.arange(count, dtype=np.int32), DAYS), names)
        pq.write_table(pa.table({"unique_id": ids, "ds": np.tile(days, count), "y": sales.ravel()}), path)
    elif layout == "down":
        pyarrow.csv.write_csv(pa.table({"date": days.date, **dict(zip(names, sales, strict=True))}), path)
    else:
        columns = {f"d_{day}": values for day, values in enumerate(sales.T, 1)}
        pyarrow.csv.write_csv(pa.table({"id": names, "store_id": [name[13:17] for name in names], **columns}), path)
    return int(sales.sum())


def measure(layout, path):
    start = time.process_time()
    table, _ = read_upload(path.read_bytes(), ReadOptions(wide=layout != "long"), Limits())
    describe_table(shards := Shards.of(table))
    shards.to_parquet()
    (values,) = table.values.values()
    return len(table), values.sum(), time.process_time() - start, resident_megabytes("VmHWM")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shares", type=float, nargs="+", default=[0.1, 1], help="of M5's series")
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=list(LAYOUTS))
    arguments = parser.parse_args()
    print("| layout | rows | file, MB | CPU seconds | memory, MB |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for layout in arguments.layouts:
            for share in arguments.shares:
                total = in_fresh_process(write, layout, count := round(share * SERIES), path := Path(folder, "sales"))
                rows, found, seconds, memory = in_fresh_process(measure, layout, path)
                assert (rows, found) == (count * DAYS, total)
                size = path.stat().st_size / 2**20
                print(f"| {LAYOUTS[layout]} | {rows:,} | {size:.0f} | {seconds:.1f} | {memory:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
