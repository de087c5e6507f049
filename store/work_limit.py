"""This module refuses, at submission, a fit that could not finish within the time limit."""

from ergocert.core.compute import EffortName
from ergocert.core.errors import InputError
from ergocert.core.preparation.fit import FitRows
from ergocert.core.wording import about
from ergocert.store.settings import Settings

# Roughly, each effort's passes over the rows, as a multiple of the quickest's.
_FACTORS: dict[EffortName, int] = {"quick": 1, "standard": 6, "thorough": 75}


def check_work(fit: FitRows, settings: Settings) -> None:
    """Raise `InputError` if the fit's rows, parameters and effort come to more work than the limit allows."""
    rows, effort = len(fit.examples.inputs), fit.spec.effort
    parameters = max(shape.parameters for shape in fit.shapes)
    if (work := rows * parameters * _FACTORS[effort]) <= settings.max_fit_work:
        return
    lighter = [name for name, factor in _FACTORS.items() if rows * parameters * factor <= settings.max_fit_work]
    raise InputError(
        f"This fit is too large to finish: {rows:,} training rows × {parameters:,} parameters × {_FACTORS[effort]} "
        f"for {effort} effort is {about(work)}, and the limit is {about(settings.max_fit_work)}. "
        f"Use {f'{lighter[-1]} effort, ' if lighter else ''}fewer rows (`from`), fewer inputs, or a smaller network.",
        fields=["from"],
        hint="The setting is ERGOCERT_MAX_FIT_WORK.",
    )
