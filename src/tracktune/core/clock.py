"""The time that budgets, deadlines and rates are measured in. Tests put a clock of their own in its place.

Call it as `clock.now()`, so that the replacement reaches every caller.
"""

import time


def now() -> float:
    """Seconds from an arbitrary start. They never run backwards."""
    return time.monotonic()
