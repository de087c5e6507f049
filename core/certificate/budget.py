"""How δ is divided."""

from ergocert.core.rows.target import TargetRows


def delta_parts(rows: TargetRows) -> int:
    """One for each bound that the spec asks for, of every target, whether or not it will stand."""
    each = 2 + 2 * (rows.baseline is not None) + (len(rows.groups.labels) if rows.groups else 0)
    held_out = (1 + rows.is_sampled) * each if rows.training_count < len(rows) else 0
    return len(rows.spec.targets) * (2 * rows.is_sampled + held_out + (rows.states is not None))
