"""Picks one sequence of a file or folder that holds several."""

from collections.abc import Collection

from tracktune.core.errors import InputError, listing


def choose_sequence(names: Collection[str], wanted: str, origin: object) -> str:
    """The name among `names` to read. If there is only one, that is read, whatever it is called."""
    if wanted in names:
        return wanted
    if len(names) == 1:
        return next(iter(names))
    raise InputError(f"{origin} has no sequence {wanted}, but {listing(names)}. Give the sequences the same names.")
