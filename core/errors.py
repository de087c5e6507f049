"""The one tree of exceptions. Each message is written for the user: the cause, then the remedy."""

import difflib
from collections.abc import Iterable


class ErgocertError(Exception):
    """A failure that the user can act on. Programs go by `code` and `fields`, since the wording may change."""

    code = "failed"

    def __init__(self, *message: object, fields: Iterable[str] = ()) -> None:
        super().__init__(*message)
        self.fields = list(fields)  # the parameters, or fields of a spec, that would settle it


class InputError(ErgocertError):
    """A file, spec or request is wrong."""

    code = "invalid_input"


class TooLargeError(InputError):
    """A file or body is past its limit in bytes."""

    code = "too_large"


class SetupError(ErgocertError):
    """A setting, database or device is not as it must be."""

    code = "bad_setup"


class NotFoundError(ErgocertError):
    """An id names nothing."""

    code = "not_found"


class ConflictError(ErgocertError):
    """The thing exists, but its state does not allow this."""

    code = "conflict"


class BusyError(ErgocertError):
    """The same request may work a little later."""

    code = "busy"


class QuotaError(ErgocertError):
    """A team has reached one of its limits."""

    code = "quota_reached"

    def __init__(self, message: str, retry_seconds: int = 1) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds


def quote(text: object) -> str:
    """A user's text for a message: quoted, escaped, and cut short."""
    shown = str(text)
    return repr(shown if len(shown) <= 60 else shown[:57] + "...")


def steps(count: int) -> str:
    return "1 step" if count == 1 else f"{count:,} steps"


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists the first few."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if close := difflib.get_close_matches(name[:200].casefold(), by_folded, n=1):
        return f"Did you mean {quote(by_folded[close[0]])}?"
    names = [quote(candidate) for candidate in by_folded.values()]
    return f"Choose from {', '.join(names[:25])}{', ...' if len(names) > 25 else ''}."
