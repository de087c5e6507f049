"""An effort is a fixed amount of work for a fit. It is never a time, so that one seed gives one answer."""

from typing import NamedTuple

from ergocert.core.compute import EffortName
from ergocert.core.sampler.bridge import BRIDGE_LEAPS

_EVALUATIONS_IN_SWEEP = 15


class Effort(NamedTuple):
    """An effort says how much work the search and the sampler's certified runs may do."""

    # The search
    scouts: int  # descents for each shape
    descents: int  # further descents, for the best shape or two
    descent_steps: int
    accurate_descent_steps: int  # where many networks are pooled, no one of them need be the very best
    most_weights: int
    refinements: int  # tries at improving each of the best networks
    # The certified runs
    starts: int  # different networks to start from
    particles: int  # stored from each run
    spans: int  # the most stages that a bridge may have
    sweeps: int  # after a bridge
    sweeps_from_prior: int  # shared among the temperatures
    leaps: int = BRIDGE_LEAPS  # gradient steps in each move along a bridge
    replicas: int = 2  # runs of each plan, which show the spread of log Ẑ. All of them are kept

    @property
    def evaluations(self) -> int:
        """Count roughly how often the certified runs evaluate one particle on the rows, on a CPU."""
        each = self.spans * (self.leaps + 1) + self.sweeps * _EVALUATIONS_IN_SWEEP
        return self.starts * self.replicas * self.particles * each

    def for_accuracy(self) -> "Effort":
        """Return this effort with more starting networks and less sampling from each, to make the mean accurate.

        Many different networks do more for the mean than many draws around each.
        """
        return self._replace(
            descent_steps=self.accurate_descent_steps,
            most_weights=self.most_weights * 3 // 2,
            starts=3 * self.starts,
            particles=self.particles // 3,
            spans=self.spans // 3,
            sweeps=self.sweeps // 2,
            leaps=3,
        )

    def for_fold(self) -> "Effort":
        """Return the part of this effort that one fold of a back-test gets.

        A fold's search goes on from the fold before, and no bound pays for its sampler, so both can be short.
        """
        return self._replace(
            scouts=max(1, self.scouts // 3),
            descents=max(2, self.descents // 8),
            refinements=self.refinements // 4,
            starts=max(1, self.starts // 3),
            spans=max(2, self.spans // 2),
            replicas=1,
        )


EFFORTS: dict[EffortName, Effort] = {
    "quick": Effort(2, 4, 2400, 1600, 130, 8, starts=2, particles=18, spans=16, sweeps=2, sweeps_from_prior=48),
    "standard": Effort(3, 16, 9000, 4000, 200, 48, starts=4, particles=24, spans=18, sweeps=2, sweeps_from_prior=200),
    "thorough": Effort(
        12, 128, 15000, 10000, 300, 400, starts=10, particles=48, spans=200, sweeps=10, sweeps_from_prior=1200
    ),
}


def effort_for(name: EffortName, temperature: str | float) -> Effort:
    """Give the effort of this name, in the form that suits a spec's `temperature`."""
    return EFFORTS[name].for_accuracy() if temperature == "most_accurate" else EFFORTS[name]


# A GPU works on all particles at once, so it takes more. They are resampled down before they are stored.
_CROWDING = {"cpu": 1, "cuda": 4}


def particles_on(device: str, stored: int) -> int:
    """Return how many particles to run on a kind of device, in order to store `stored` of them."""
    return stored * _CROWDING[device]
