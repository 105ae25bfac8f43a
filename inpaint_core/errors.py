"""What the user is told when something is wrong."""

from collections.abc import Iterable
from difflib import get_close_matches


class InpaintError(ValueError):
    """A fault in what was asked for. Its message is one line that names the cause."""


class NotApplicable(InpaintError):
    """A component cannot take this data. The runner skips it and shows the reason."""


class InpaintNotice(UserWarning):
    """Something worth knowing about a call that succeeded."""


def unknown(what: str, name: str, known: Iterable[str]) -> InpaintError:
    """The error for a name that does not exist, with the nearest that does."""
    names = sorted(known)
    if nearest := get_close_matches(name.lower(), names, n=1, cutoff=0.5):
        return InpaintError(f"unknown {what} {name!r}; did you mean {nearest[0]!r}?")
    hint = f"choose from {', '.join(names)}" if names else "there are none"
    return InpaintError(f"unknown {what} {name!r}; {hint}")


def one_line(error: BaseException) -> str:
    """An exception as one line; foreign ones keep their type, which often is the cause."""
    text = " ".join(str(error).split())
    return text if isinstance(error, InpaintError) else f"{type(error).__name__}: {text}"
