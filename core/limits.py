"""Sizes past which input is refused. Each can be set as ERGOCERT_<NAME>."""

from pydantic import BaseModel, PositiveInt


class Limits(BaseModel):
    max_upload_bytes: PositiveInt = 256 * 2**20
    max_rows: PositiveInt = 5_000_000
    max_columns: PositiveInt = 1_000
    max_cells: PositiveInt = 50_000_000  # rows × inputs of one fit
    max_inputs: PositiveInt = 500
    max_parameters: PositiveInt = 10_000
    max_predicted_rows: PositiveInt = 200_000
