"""One table, written in each of the forms that people have."""

import gzip
import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.read import read_upload
from tests.support.samples import csv

EXPORTS = Path(__file__).parent / "exports"


def export(name):
    return (EXPORTS / f"{name}.csv").read_bytes()


def loans():
    """About two a day for three years, and none on some days."""
    random = np.random.default_rng(0)
    days = pd.date_range("2021-01-01", "2023-12-31")
    issued = days.repeat(random.poisson(2, len(days)))
    chances = random.beta(2, 8, len(issued)).round(4)
    outcomes, grades = (random.random(len(issued)) < chances) * 1, random.choice(list("AB"), len(issued))
    return pd.DataFrame({"issued": issued, "grade": grades, "p": chances, "defaulted": outcomes})


def frame_of(table):
    """The rows, with each series' name joined into one column."""
    names = [table.panel.label(one) for one in table.series_ids] if table.panel else ""
    return pd.DataFrame({"series": names, "time": table.times, **table.values})


def load(data, limits=None, **options):
    """The table, and its warnings as one text."""
    data = data.encode() if isinstance(data, str) else data if isinstance(data, bytes) else csv(data)
    table, warnings = read_upload(data, ReadOptions.parse(options), limits or Limits())
    return table, " ".join(warnings)


def refusal(data, limits=None, **options):
    with pytest.raises(InputError) as caught:
        load(data, limits, **options)
    named = {name for name in re.findall(r"(?:`|^)(\w+)[`:]", str(caught.value)) if name in ReadOptions.model_fields}
    assert set(caught.value.fields) == named, "a program must be told what a reader is"
    return str(caught.value)


def cells(table, name):
    """Numbers or labels, and None where a value is missing."""
    labels = table.columns[name].labels
    return [None if np.isnan(value) else labels[int(value)] if labels else value for value in table.values[name]]


def contents(table):
    return table.clock.show(table.times), table.clock.step_text, {name: cells(table, name) for name in table.columns}


def xlsx(frame, **options):
    frame.to_excel(file := io.BytesIO(), **{"index": False} | options)
    return file.getvalue()


def as_r_writes(frame, separator):
    """write.table: quoted text, NA, and row names with no name over them."""

    def field(value):
        return "NA" if pd.isna(value) else '"{}"'.format(value.replace('"', '""')) if isinstance(value, str) else value

    rows = [[str(number), *row] for number, row in enumerate(frame.itertuples(index=False), 1)]
    return "".join(separator.join(str(field(value)) for value in row) + "\n" for row in [frame.columns, *rows])


def records(frame):
    """Unlike to_json, this keeps every digit."""
    rows = frame.assign(date=frame.date.astype(str)).astype(object).where(frame.notna(), None)
    return rows.to_dict("records")


# Each takes a frame with a `date` column, and gives the file and the options that it needs.
FORMS = {
    "csv": lambda frame: (frame.to_csv(index=False), {}),
    "pandas row names": lambda frame: (frame.to_csv(), {}),
    "unnamed time index": lambda frame: (frame.set_index("date").rename_axis(None).to_csv(), {}),
    "tsv": lambda frame: (frame.to_csv(index=False, sep="\t"), {}),
    "pipes": lambda frame: (frame.to_csv(index=False, sep="|"), {}),
    "carets": lambda frame: (frame.to_csv(index=False, sep="^"), {"separator": "^"}),
    "semicolons": lambda frame: (frame.to_csv(index=False, sep=";", decimal=","), {"decimal": ","}),
    "all quoted": lambda frame: (frame.to_csv(index=False, quoting=1, lineterminator="\r\n"), {}),
    "R with commas": lambda frame: (as_r_writes(frame.astype({"date": str}), ","), {}),
    "R with spaces": lambda frame: (as_r_writes(frame.astype({"date": str}), " "), {}),
    "byte-order mark": lambda frame: (frame.to_csv(index=False).encode("utf-8-sig"), {}),
    "Excel's Unicode text": lambda frame: (frame.to_csv(index=False, sep="\t").encode("utf-16"), {}),
    "gb18030": lambda frame: (frame.to_csv(index=False).encode("gb18030"), {"encoding": "GB18030"}),
    "title": lambda frame: ("Readings, by day\n\n" + frame.to_csv(index=False), {}),
    "newest first": lambda frame: (frame[::-1].to_csv(index=False), {}),
    "xlsx": lambda frame: (xlsx(frame), {}),
    "xlsx with margins": lambda frame: (xlsx(frame, startrow=2, startcol=1), {}),
    "parquet": lambda frame: (frame.to_parquet(), {}),
    "parquet with an index": lambda frame: (frame.set_index("date").to_parquet(), {}),
    "json": lambda frame: (json.dumps(records(frame), indent=1), {}),
    "json lines": lambda frame: ("".join(json.dumps(record) + "\n" for record in records(frame)), {}),
    "wrapped json": lambda frame: (json.dumps({"meta": {"page": 1}, "data": records(frame)}), {}),
}


def written(frame, form, packed=False):
    data, options = FORMS[form](frame)
    data = data.encode() if isinstance(data, str) else data
    return gzip.compress(data) if packed else data, options
