"""Efforts: fixed amounts of work, never a time, so that a seed gives one answer."""

from typing import Literal, NamedTuple

EffortName = Literal["quick", "standard", "thorough"]


class Effort(NamedTuple):
    # The search
    scouts: int  # descents for each shape
    descents: int  # further ones, for the best shape
    descent_steps: int
    most_weights: int
    refinements: int  # tries at improving each of the best networks
    # The certified runs
    starts: int  # different networks to start from
    particles: int  # stored from each run
    spans: int  # of a bridge, at most
    sweeps: int  # after a bridge
    sweeps_from_prior: int  # shared among the temperatures


EFFORTS: dict[EffortName, Effort] = {
    "quick": Effort(2, 4, 2000, 130, 10, starts=2, particles=16, spans=20, sweeps=2, sweeps_from_prior=64),
    "standard": Effort(4, 16, 6000, 200, 60, starts=5, particles=24, spans=60, sweeps=4, sweeps_from_prior=200),
    "thorough": Effort(12, 96, 12000, 300, 400, starts=10, particles=48, spans=200, sweeps=10, sweeps_from_prior=1200),
}

# A GPU works on all particles at once, so it takes more. They are resampled down before they are stored.
_CROWDING = {"cpu": 1, "cuda": 32}


def particles_on(device: str, stored: int) -> int:
    return stored * _CROWDING[device]
