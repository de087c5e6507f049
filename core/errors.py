"""Define the one tree of exceptions. Each message is written for the user: the cause, then the remedy."""

import difflib
from collections.abc import Iterable
from typing import NamedTuple


class Mistake(NamedTuple):
    """A mistake is one part of an error's message, as a form would show it."""

    path: str  # of the field that is wrong, such as requirements.0.at_most, or empty if it is no one field
    message: str


class ErgocertError(Exception):
    """This is a failure that the user can act on. Programs go by `code` and `fields`, since the wording may change.

    A `hint` is a last sentence that only a programmer or an operator can use, such as the name of a setting.
    `mistakes` is the message in parts and without its hint. It is empty where the message is shown whole.
    """

    code = "failed"

    def __init__(self, *message: object, fields: Iterable[str] = (), hint: str = "") -> None:
        super().__init__(*([f"{message[0]} {hint}"] if hint else message))
        self.mistakes = [Mistake("", str(message[0]))] if hint else []
        self.fields = list(fields)  # the parameters, or fields of a spec, that would settle it


class InputError(ErgocertError):
    """A file, spec or request is wrong."""

    code = "invalid_input"


class TooLargeError(InputError):
    """A file or body is past its limit in bytes."""

    code = "too_large"


class OverBudgetError(InputError):
    """A request needs more work than one request is allowed."""

    code = "over_budget"


class SetupError(ErgocertError):
    """A setting, database or device is not as it must be."""

    code = "bad_setup"


class NotFoundError(ErgocertError):
    """Nothing has the id that was given."""

    code = "not_found"


class ConflictError(ErgocertError):
    """The thing exists, but its state does not allow what was asked."""

    code = "conflict"


class BusyError(ErgocertError):
    """The request cannot be served at the moment, but the same request may work a little later."""

    code = "busy"


class QuotaError(ErgocertError):
    """A team has reached one of its limits."""

    code = "quota_reached"

    def __init__(self, message: str, retry_seconds: int = 1, hint: str = "") -> None:
        super().__init__(message, hint=hint)
        self.retry_seconds = retry_seconds


class FieldsError(ValueError):
    """A validator raises this where a record's fields do not go together. Pydantic adds the record's own path."""

    def __init__(self, message: str, fields: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.fields = list(fields)


def quote(text: object) -> str:
    """Quote a user's text for a message, escaping it and cutting it to 60 characters.

    A backtick is escaped too, since in a message a pair of them marks the name of a field.
    """
    shown = str(text)
    return repr(shown if len(shown) <= 60 else shown[:57] + "...").replace("`", "\\`")


def listing(names: Iterable[str], most: int) -> str:
    """List the first `most` names for a message, quoted, and say how many more there are."""
    first, rest = (every := list(names))[:most], every[most:]
    return ", ".join(map(quote, first)) + f" and {len(rest):,} more" * bool(rest)


def _is_slip(typed: str, name: str) -> bool:
    """Say whether `typed` is likely to be a mistyping of `name`.

    Sharing some letters is not enough, as `target` does with `dataset`.
    """
    is_part = typed[:2] == name[:2] or typed in name or name in typed
    return is_part or difflib.SequenceMatcher(None, typed, name).ratio() >= 0.7


def suggest(name: str, known: Iterable[str]) -> str:
    """Write a sentence that offers the known name nearest to `name`, or if none is near, lists the first few."""
    by_folded, typed = {candidate.casefold(): candidate for candidate in known}, name[:200].casefold()
    if close := [one for one in difflib.get_close_matches(typed, by_folded) if _is_slip(typed, one)]:
        return f"Did you mean {quote(by_folded[close[0]])}?"
    return f"Choose from {listing(by_folded.values(), 40)}." if by_folded else "There are none to choose from."
