"""These records describe a team as the routes give it."""

from pydantic import BaseModel, Field


class TeamView(BaseModel):
    name: str
    keys_in_use: bool = Field(description="False until the service has a key. Everybody is then the default team.")
    read_only: bool = Field(default=False, description="Whether this key can only read and forecast.")


class Storage(BaseModel):
    stored_bytes: int = Field(description="Of files, tables, draws, certificates and observations.")
    max_stored_bytes: int = Field(description="The team's quota. Past it, new data are refused with 429.")
