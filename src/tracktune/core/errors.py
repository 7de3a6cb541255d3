"""Errors whose message is meant for the user."""

import difflib
import reprlib
from collections.abc import Iterable


class TracktuneError(Exception):
    """A failure that its message explains in full. It is the base of the errors that tracktune raises on purpose.

    Example:
        >>> try:
        ...     tracktune.run_search("search.yaml")
        ... except tracktune.TracktuneError as error:
        ...     print(error)
    """


class InputError(TracktuneError):
    """Bad input: a file, a spec, a config or an argument. The message names the place, the cause and the way out.

    The command line prints the message and exits with status 2.
    """


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that points from an unknown word to the known ones."""
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0.7)
    if close:
        return f"Did you mean {by_lower[close[0]]}?"
    return f"Choose from: {listing(by_lower.values(), limit=30)}."


def listing(items: Iterable[object], limit: int = 8) -> str:
    """The first `limit` items for a message, as in "a, b, c and 4 more"."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def quoted(value: object) -> str:
    """The `repr` of a user's value for a message, with the middle of a long one left out."""
    shortener = reprlib.Repr()
    shortener.maxstring = 120
    shortener.maxlevel = 2
    try:
        return shortener.repr(value)
    except ValueError:  # Python refuses to spell an integer of thousands of digits
        return "a huge number"


def printable(text: str) -> str:
    """The text with control characters spelt out, so that a name cannot steer the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)
