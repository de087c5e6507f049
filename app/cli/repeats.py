"""Refuse a flag that takes one value and is given twice, since the parser would keep only the last."""

from collections import Counter
from typing import Any

from typer.core import TyperGroup, TyperOption


def _refuse_repeats(context: Any, command: Any, words: list[str]) -> None:
    """Fail with a usage error if `words` repeat a flag that takes one value. For a group, check its subcommand."""
    if isinstance(command, TyperGroup):
        if words and (subcommand := command.get_command(context, words[0])):
            _refuse_repeats(context, subcommand, words[1:])
        return
    # Other mistakes are left to the real parse, which reports them with the command's own usage.
    trial = command.context_class(command, parent=context, resilient_parsing=True)
    _, _, given = command.make_parser(trial).parse_args(list(words))
    for flag, count in Counter(one for one in given if isinstance(one, TyperOption)).items():
        # A plain switch, such as --json, says the same each time.
        if count > 1 and not flag.multiple and (flag.secondary_opts or not flag.is_flag):
            names = " or ".join([*flag.opts, *flag.secondary_opts])
            context.fail(f"{names} is given {count} times, and takes one value. Give it once.")


class SingleFlagsGroup(TyperGroup):
    """Groups all the commands, and refuses repeated flags in whichever is run, however deep that lies."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        _refuse_repeats(ctx, self, args)
        return super().resolve_command(ctx, args)
