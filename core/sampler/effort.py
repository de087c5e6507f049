"""Efforts: fixed amounts of work, never a time, so that a seed gives one answer."""

from typing import Literal, NamedTuple

from ergocert.core.compute import Device

EffortName = Literal["quick", "standard", "thorough"]


class Effort(NamedTuple):
    pilot_particles: int
    pilot_sweeps: int  # at each temperature
    particles: int
    sweeps: int  # in all, shared among the temperatures


_ON_A_CPU: dict[EffortName, Effort] = {
    "quick": Effort(pilot_particles=32, pilot_sweeps=2, particles=64, sweeps=64),
    "standard": Effort(pilot_particles=64, pilot_sweeps=3, particles=128, sweeps=200),
    "thorough": Effort(pilot_particles=128, pilot_sweeps=10, particles=256, sweeps=1200),
}


def effort_for(name: EffortName, device: Device) -> Effort:
    """A GPU takes more particles, since it works on them all at once."""
    effort, factor = _ON_A_CPU[name], 4 if device == "cuda" else 1
    return effort._replace(pilot_particles=effort.pilot_particles * factor, particles=effort.particles * factor)
