"""This module tells the kind of a file from its first bytes, never from its name, and reads its cells."""

import codecs
import gzip
import io
import re
import zlib

import webencodings

from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.tables.formats.delimited import read_delimited
from ergocert.core.tables.formats.parquet import read_parquet
from ergocert.core.tables.formats.records import is_json, read_records
from ergocert.core.tables.formats.workbook import OLE, ZIP, read_workbook
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.options import ReadOptions

_GZIP = b"\x1f\x8b"
_OTHER_KINDS = {
    b"%PDF-": "a PDF",
    b"BZh91AY": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"ARROW1": "a Feather file",
    b"SQLite format 3": "an SQLite database",
    _GZIP: "gzipped twice",
}
_SEND = "Send CSV, xlsx, xls, ods, Parquet or JSON, plain or gzipped."
_MARKUP = re.compile(rb"\s*<(\?xml|!doctype|html|table)", re.IGNORECASE)
_TSF, _TSF_HEAD = re.compile(rb"(?im)^@data\s+^[^,\r\n]*:"), 2**16


def _gunzip(data: bytes, limits: Limits) -> bytes:
    """Unpack a gzip file, and refuse one that is damaged or that grows past the limit on uploads."""
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.max_upload_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"This gzip file is damaged or cut short: {error}. Send it again.") from None
    limits.check_bytes(len(unpacked), "Unpacked, the file")
    return unpacked


def _as_utf8(data: bytes, encoding: str) -> bytes:
    """Convert text from its encoding, or from that of its byte-order mark, to UTF-8 with no mark."""
    if encoding == "utf-8" and data.isascii() and b"\0" not in data:
        return data
    remedy = "Set `encoding` to the file's own, such as cp1252 or utf-16-le, or save it as UTF-8."
    try:
        text, _ = webencodings.decode(data, webencodings.Encoding(encoding, codecs.lookup(encoding)), "strict")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line} is not {error.encoding.upper()} text. {remedy}", fields=["encoding"]) from None
    if (place := text.find("\0")) >= 0:
        line = text.count("\n", 0, place) + 1
        raise InputError(
            f"Line {line} holds a NUL byte, so this is not plain {encoding.upper()} text. {remedy}", fields=["encoding"]
        )
    return str(text).encode()


def _refuse_unused(options: ReadOptions, kind: str, *names: str) -> None:
    """Refuse the first of these parameters that is given, since a file of this kind has no use for it."""
    # In any file that names its values, the names come first.
    harmless: dict[str, list[object]] = {"separator": [None], "encoding": ["utf-8"], "header_row": [None, 1]}
    if unused := [name for name in names if getattr(options, name) not in harmless[name]]:
        raise InputError(
            f"`{unused[0]}` does not apply to this file, which is {kind}. Leave it out.", fields=unused[:1]
        )


def read_grid(data: bytes, options: ReadOptions, limits: Limits, warnings: list[str], is_strict: bool = False) -> Grid:
    """Read the cells of a CSV, workbook, Parquet or JSON file, which may be gzipped.

    What was skipped or guessed is added to `warnings`. With `is_strict`, a parameter that is for another kind of file
    is refused.

    Raises:
        InputError: The file is damaged, empty, of another kind, or past a limit.
    """
    given = options if is_strict else ReadOptions()
    limits = limits.for_wide_files() if options.wide else limits
    limits.check_bytes(len(data), "The file")
    if data.startswith(_GZIP):
        data = _gunzip(data, limits)
    for start, kind in _OTHER_KINDS.items():
        if data.startswith(start):
            raise InputError(f"This file is {kind}. {_SEND}")
    if data.startswith((ZIP, OLE)):
        _refuse_unused(given, "a workbook", "separator", "encoding")
        return read_workbook(data, options, limits, warnings)
    if options.sheet is not None:
        raise InputError("`sheet` is for workbooks, and this file is none. Leave it out.", fields=["sheet"])
    if data.startswith(b"PAR1") and not data[4:5].isalnum() and data[4:5] not in b",;\t":
        _refuse_unused(given, "Parquet", "separator", "encoding", "header_row")
        return read_parquet(data, options, limits, warnings)
    data = _as_utf8(data, options.encoding)
    if _MARKUP.match(data):
        raise InputError(f"This file is HTML or XML, perhaps a page that came in place of the download. {_SEND}")
    if _TSF.search(data, 0, _TSF_HEAD):
        raise InputError(
            "This is a .tsf file, as in the Monash archive. Send its series as CSV, with the columns unique_id, ds and "
            "y, or with a row for each series and `wide` set.",
            fields=["wide"],
        )
    if is_json(data):
        _refuse_unused(given, "JSON", "separator", "header_row")
        return read_records(data.decode(), options, limits, warnings)
    return read_delimited(data, options, limits, warnings)
