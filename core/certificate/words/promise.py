"""This words the promise that prediction intervals make, and its condition."""

from ergocert.core.wording import percent

CONDITION = (
    "It holds only while outcomes are fed back as observations, and while errors stay within some fixed multiple of "
    "their expected size. It is about the average, and not about any one forecast."
)


def promise(level: float) -> str:
    """State the long-run miss rate that prediction intervals of a given level promise."""
    return (
        f"In the long run, at most {percent(round(1 - level, 12))} of outcomes fall outside their intervals at each "
        "step, however the series drifts: an interval widens after a miss, and narrows after a hit."
    )
