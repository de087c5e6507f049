"""What is said of a field that is not known."""

import pytest

from ergocert.core.errors import InputError, suggest
from ergocert.core.spec import DependenceQuestion, Spec
from ergocert.core.tables.options import ReadOptions


def refusal(kind, fields):
    with pytest.raises(InputError) as refused:
        kind.parse(fields)
    return str(refused.value)


def test_a_list_of_known_names_is_whole_or_says_how_many_more():
    assert refusal(Spec, {"zzz": 1}).endswith("'seed', 'effort'.")
    assert suggest("zzz", map(str, range(50))).endswith("'39' and 10 more.")


@pytest.mark.parametrize(("typed", "meant"), [("horizn", "horizon"), ("traget", "target"), ("data", "dataset")])
def test_a_slip_gets_the_name_that_was_meant(typed, meant):
    assert refusal(Spec, {typed: 1}).endswith(f"Did you mean {meant!r}?")


def test_a_field_of_another_request_is_not_taken_for_a_slip():
    assert "belongs in the spec" in refusal(ReadOptions, {"target": "heat"})
    assert "Choose from 'dataset'" in refusal(DependenceQuestion, {"dataset": "x", "target": "heat"})
