"""A column as it stood some steps before the outcome."""

from collections.abc import Iterator

from ergocert.core.arrays import Floats
from ergocert.core.errors import steps
from ergocert.core.features.automatic import Choices
from ergocert.core.features.feature import Feature, labels_of
from ergocert.core.features.past import Past


class Lagged(Feature):
    """A column's value `lag` steps before the outcome. A fit takes those that its spec names in `inputs`."""

    order = 10

    @classmethod
    def chosen(cls, choices: Choices) -> Iterator[Feature]:
        for name, lags in choices.spec.lags.items():
            labels = labels_of(choices.table.columns[name])
            yield from (cls(column=name, lag=lag, label=label) for lag in lags for label in labels)

    def values(self, past: Past) -> Floats:
        return past.lagged(self.column, self.lag, self.label)

    def words(self) -> tuple[str, str]:
        return self.name, f"{steps(self.lag)} earlier" if self.lag else "known ahead"
