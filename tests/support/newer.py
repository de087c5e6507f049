"""An answer as a newer service might give it."""

# Their keys are users' names, and no fields.
_MAPS = {"inputs", "ranges", "labels", "scales", "probabilities", "value", "spread", "acceptance", "data_phases"}
_MAPS |= {"usual", "importance"}


def with_new_fields(value, name=""):
    if isinstance(value, list):
        return [with_new_fields(item) for item in value]
    if not isinstance(value, dict):
        return value
    added = {} if name in _MAPS else {"added_later": [{"by": 1}]}
    return {key: with_new_fields(item, key) for key, item in value.items()} | added
