"""The pilot's search makes a few descents for every shape and more for the best two, then refines the best networks.

Each piece of work has a random stream of its own, so the threads that share them change no number.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.network import Network
from ergocert.core.pilot.candidate import Candidate
from ergocert.core.pilot.goals import Goal, Pick
from ergocert.core.sampler.effort import Effort
from ergocert.core.sampler.randomness import Stream
from ergocert.core.search.descent import descend
from ergocert.core.search.objective import Objective
from ergocert.core.search.paths import neighbours, pruning_path

_PENALTIES = (1e-3, 6e-2)
_MIDDLE_PENALTY, _PENALTY_SPREAD = 8e-3, 2.5
_DESCENTS_AT_ONCE = 8
_CLOSE = 1.04
# Further descents seek networks of about the size that the scouts found best.
_SIZE_SPREAD, _SPARE_WEIGHTS = 1.6, 12
_DESCENT_SHARE = 0.3  # of the progress shown


class PruningPath(NamedTuple):
    """A pruning path holds the networks of each size that pruning one descent gave, and the best of them."""

    best: Pick
    candidates: list[Candidate]  # rising in size
    penalty: float

    @property
    def shape(self) -> Network:
        return self.best.candidate.network


def _best_first(paths: Iterable[PruningPath]) -> list[PruningPath]:
    return sorted(paths, key=lambda path: path.best.score)


def _sizes_near(found: Sequence[int]) -> range:
    """Give the sizes of network that are worth searching, around those that were found to be best."""
    return range(max(1, round(min(found) / _SIZE_SPREAD)), round(max(found) * _SIZE_SPREAD) + _SPARE_WEIGHTS)


def of_best_shape(paths: Sequence[PruningPath]) -> list[PruningPath]:
    """Keep the paths that have the same shape as the first, given paths that are sorted best first."""
    return [path for path in paths if path.shape == paths[0].shape]


@dataclass(frozen=True)
class Explorer:
    """An explorer searches for the networks that score best by a goal, and shares the work among threads."""

    objective: Objective
    goal: Goal
    effort: Effort
    seed: int
    threads: Executor
    report: Callable[[float], None]  # is called with the fraction done, from any thread, and may raise

    def _follow(
        self,
        tasks: Sequence[tuple[Network, Floats]],
        step: int,
        fractions: tuple[float, float],
        sizes: range,
        ready: Sequence[tuple[Network, Floats]] = (),
    ) -> list[PruningPath]:
        """Run a descent and its pruning path for each shape and penalty in `tasks`, and return them best first.

        `step` picks the random streams, and `fractions` is the range of progress that this work reports. `ready`
        holds the shapes and weights of further networks to prune, which need no descent.
        """
        done, descended = list[int](), [0.0] * len(tasks) or [1.0]

        def check() -> None:
            """Report the progress so far, which lets the caller stop the search by raising."""
            share = _DESCENT_SHARE * float(np.mean(descended)) + (1 - _DESCENT_SHARE) * len(done) / total
            self.report(fractions[0] + (fractions[1] - fractions[0]) * share)

        def note(place: int, fraction: float) -> None:
            """Record and report how far one task's descents have got."""
            descended[place] = fraction
            check()

        total = sum(len(penalties) for _, penalties in tasks) + len(ready)

        def descents(place: int) -> list[tuple[Network, float, Floats]]:
            """Run one task's descents, and return the shape, penalty and weights of each."""
            (network, penalties), effort = tasks[place], self.effort
            shaped, random = replace(self.objective, network=network), self._random(step, place)
            most = min(effort.most_weights, 2 * sizes.stop)
            # A linear fit is convex, and polishing finishes it.
            steps = effort.descent_steps if network.depth else effort.descent_steps // 4
            found = descend(shaped, random, penalties, steps, most, partial(note, place)).cpu().numpy()
            return [(network, *pair) for pair in zip(penalties, found, strict=True)]

        def path(place: int) -> PruningPath:
            """Prune one descent's network step by step, and pick the best size."""
            network, penalty, weights = starts[place]
            shaped = replace(self.objective, network=network)
            found = pruning_path(shaped, weights, self._random(step + 1, place), check, sizes)
            candidates = list(self.goal.worth_following(shaped, (Candidate(network, one) for one in found)))[::-1]
            done.append(place)
            return PruningPath(self.goal.best_of(shaped, candidates), candidates, penalty)

        starts = [start for batch in self.threads.map(descents, range(len(tasks))) for start in batch]
        starts += [(network, _MIDDLE_PENALTY, weights) for network, weights in ready]
        return _best_first(self.threads.map(path, range(len(starts))))

    def _random(self, step: int, place: int) -> np.random.Generator:
        """Return the random generator of one piece of work, at `place` within a `step` of the search."""
        return np.random.default_rng([Stream.SEARCH, self.seed, step, place])

    def scout(self, shapes: Sequence[Network], carried: Sequence[tuple[Network, Floats]] = ()) -> list[PruningPath]:
        """Try a few descents for every shape, then more for the best one or two. Return all paths, best first.

        The `carried` networks, which an earlier fold found, compete with the first descents.
        """
        edges = np.geomspace(*_PENALTIES, 2 * self.effort.scouts + 1)
        scouted = self._follow(
            [(shape, edges[1::2] if shape.depth else np.zeros(1)) for shape in shapes[::-1]],
            0,
            (0.0, 0.35),
            range(1, self.effort.most_weights),
        )
        if carried:
            sizes = _sizes_near([int(np.count_nonzero(weights)) for _, weights in carried])
            scouted = _best_first(scouted + self._follow([], 6, (0.35, 0.35), sizes, carried))
        firsts = {path.shape: path for path in scouted[::-1]}
        leaders = [path for path in scouted if path is firsts[path.shape]][:2]
        # A close second gets half of the further descents. A linear shape needs none.
        if leaders[-1].best.score > _CLOSE * leaders[0].best.score:
            leaders = [leaders[0]] * 2
        spread = _PENALTY_SPREAD ** np.linspace(-1, 1, self.effort.descents)
        batches = 2 * -(-len(spread) // (2 * _DESCENTS_AT_ONCE))
        tasks = [
            (leader.shape, leader.penalty * spread[place::batches])
            for place, leader in zip(range(batches), cycle(leaders))
            if leader.shape.depth
        ]
        sizes = _sizes_near([leader.best.candidate.size for leader in leaders])
        return _best_first(scouted + self._follow(tasks, 2, (0.35, 0.7), sizes))

    def _shake(
        self, paths: Sequence[PruningPath], step: int, tries: int, fractions: tuple[float, float]
    ) -> list[PruningPath]:
        """Try up to `tries` times to replace each path's best network by a better neighbour. Sort them best first."""
        done = list[int]()

        def improve(place: int) -> PruningPath:
            """Search the neighbours of one path's best network, and keep each one that scores better."""
            best, random = paths[place].best, self._random(step, place)
            shaped = replace(self.objective, network=paths[place].shape)
            failures = 0
            for _ in range(tries):
                self.report(fractions[0] + (fractions[1] - fractions[0]) * len(done) / (tries * len(paths)))
                failures += 1
                nearby = [Candidate(shaped.network, one) for one in neighbours(shaped, best.candidate.polished, random)]
                if nearby and (found := self.goal.best_of(shaped, nearby, best)).score < best.score:
                    best, failures = found, 0
                done.append(place)
                # A small network has few neighbours to try.
                if failures > best.candidate.size:
                    break
            return paths[place]._replace(best=self.goal.best_of(shaped, [best.candidate]))

        return _best_first(self.threads.map(improve, range(len(paths))))

    def refine(self, paths: list[PruningPath]) -> list[PruningPath]:
        """Improve the best paths' networks by trying their neighbours, and return all the paths, best first.

        The best paths may be of any shape. The better half of them get more tries.
        """
        count, tries = self.effort.starts, self.effort.refinements
        paths = _best_first([*self._shake(paths[:count], 4, tries // 3, (0.7, 0.85)), *paths[count:]])
        count = -(-count // 2)
        return _best_first([*self._shake(paths[:count], 5, tries - tries // 3, (0.85, 1.0)), *paths[count:]])
