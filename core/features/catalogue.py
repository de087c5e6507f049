"""Find every kind of feature, and read a stored feature back as its own kind."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny, ValidationInfo

from ergocert.core.features import kinds
from ergocert.core.features.automatic import Choices
from ergocert.core.features.feature import Feature
from ergocert.core.features.kinds.dates import Calendar
from ergocert.core.features.kinds.lags import Lagged
from ergocert.core.features.kinds.summaries import Summarised

for module in iter_modules(kinds.__path__, f"{kinds.__name__}."):
    import_module(module.name)

KINDS = sorted(Feature.__subclasses__(), key=lambda kind: kind.order)
_BY_ROLE = {kind.model_fields["role"].default: kind for kind in KINDS}


def _as_its_kind(stored: Any, info: ValidationInfo) -> Any:
    """Read a stored feature as the subclass that its fields call for. Anything but a dict is passed through."""
    if not isinstance(stored, dict):
        return stored
    plain = Calendar if stored.get("calendar") else Summarised if stored.get("summary") else Lagged
    if (kind := _BY_ROLE.get(stored["role"]) if stored.get("role") else plain) is None:
        raise ValueError(f"A feature's role is {stored['role']!r}, which needs a newer Ergocert.")
    return kind.model_validate(stored, context=info.context)


AnyFeature = Annotated[SerializeAsAny[Feature], BeforeValidator(_as_its_kind)]


def features_for(choices: Choices) -> list[Feature]:
    """List all the features of a fit, in the order of the network's inputs."""
    return [feature for kind in KINDS for feature in kind.chosen(choices)]
