"""How to run a winner in the library that its tracker comes from."""

from typing import NamedTuple


class Deployment(NamedTuple):
    """Code for the user's own program, and what else they must know to get the tracks that were scored."""

    call: str | None = None
    """Python source; None if only tracktune has the tracker."""
    notes: tuple[str, ...] = ()
    """Whole sentences."""
