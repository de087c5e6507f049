"""Set the sizes past which input is refused. Each field of `Limits` can be set as ERGOCERT_<NAME>."""

from pydantic import BaseModel, PositiveInt

from ergocert.core.errors import InputError, TooLargeError, quote

LARGEST_NUMBER = 1e100  # its square must not overflow
# A signature reads each number as a double, and a larger whole number shares its double with a neighbour.
LARGEST_WHOLE_NUMBER = 2**53 - 1
LONGEST_NAME = 1000  # in characters, of a column or a series

# Row names and empty columns are read before they can be left out.
_SPARE_COLUMNS = 16
_USUAL_COLUMNS = 1_000


def check_name(name: str, what: str) -> None:
    """Refuse a name that is too long. `what` says what it names, such as "column"."""
    if len(name) > LONGEST_NAME:
        raise InputError(
            f"The {what} name {quote(name)} has {len(name):,} characters. Shorten it to the limit of {LONGEST_NAME:,}."
        )


class Limits(BaseModel):
    """These are the largest files, tables, fits and requests that are accepted."""

    max_upload_bytes: PositiveInt = 256 * 2**20  # as sent, and also once unpacked
    max_rows: PositiveInt = 64_000_000  # M5 has 30,490 series of 1,941 days, which are 59 million rows
    max_whole_rows: PositiveInt = 5_000_000  # of work that holds all its rows at once, and not a shard at a time
    max_columns: PositiveInt = _USUAL_COLUMNS
    max_series: PositiveInt = 50_000
    max_table_cells: PositiveInt = 2**28  # rows × columns of one file
    max_cells: PositiveInt = 50_000_000  # rows × inputs of one fit
    max_inputs: PositiveInt = 500
    max_parameters: PositiveInt = 10_000
    max_predicted_rows: PositiveInt = 200_000

    def for_wide_files(self) -> "Limits":
        """Return the limits for a file with a column for each series or each time, which may have as many as series."""
        return self.model_copy(update={"max_columns": max(self.max_columns, self.max_series + _SPARE_COLUMNS)})

    @property
    def _columns_setting(self) -> str:
        """Name the setting that limits the columns, which for a wide file is that of the series."""
        return "SERIES" if self.max_columns == self.max_series + _SPARE_COLUMNS else "COLUMNS"

    def check_bytes(self, size: int, what: str) -> None:
        """Raise a TooLargeError if `size` bytes is past the upload limit. `what` names the thing in the message."""
        if size > self.max_upload_bytes:
            raise TooLargeError(
                f"{what} is larger than the limit of {self.max_upload_bytes:,} bytes.",
                hint="The setting is ERGOCERT_MAX_UPLOAD_BYTES.",
            )

    def check_sent_rows(self, rows: int) -> None:
        """Raise an InputError if one request sends more rows than the limit."""
        if rows > self.max_predicted_rows:
            raise InputError(
                f"These are {rows:,} rows, and the limit for one request is {self.max_predicted_rows:,}. "
                "Send them in parts."
            )

    def check_whole(self, rows: int) -> None:
        """Raise an InputError if a table is too large for work that holds all its rows in memory at once."""
        if rows > self.max_whole_rows:
            raise InputError(
                f"This reads all {rows:,} rows at once, and the limit for that is {self.max_whole_rows:,}. Upload "
                "fewer. Only a fit to many series, with no `holdout`, reads them a few series at a time.",
                hint="The setting is ERGOCERT_MAX_WHOLE_ROWS.",
            )

    def check_series(self, count: int) -> None:
        """Raise an InputError if a file has more series than the limit."""
        if count > self.max_series:
            raise InputError(
                f"The file has more series than the limit of {self.max_series:,}.",
                hint="The setting is ERGOCERT_MAX_SERIES.",
            )

    def check_table(self, rows: int, columns: int, spare_columns: bool = False, what: str = "The file") -> None:
        """Raise an InputError if a table has too many rows, columns or cells.

        `spare_columns` allows a few more columns, for row names and empty ones that have yet to be left out.
        """
        for things, count, limit, setting in (
            ("rows", rows, self.max_rows, "ROWS"),
            ("columns", columns - spare_columns * _SPARE_COLUMNS, self.max_columns, self._columns_setting),
            ("cells", rows * columns, self.max_table_cells, "TABLE_CELLS"),
        ):
            if count > limit:
                may_be_wide = things == "columns" and _USUAL_COLUMNS <= limit < self.max_series
                remedy = " If each is a series or a time, set `wide`." * may_be_wide
                raise InputError(
                    f"{what} has more {things} than the limit of {limit:,}.{remedy}",
                    fields=["wide"] * may_be_wide,
                    hint=f"The setting is ERGOCERT_MAX_{setting}.",
                )
