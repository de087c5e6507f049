"""These records are what the probes answer."""

from typing import Literal

from pydantic import BaseModel


class Alive(BaseModel):
    status: Literal["ok"]


class Ready(Alive):
    workers: int
