"""Connects this process to a Ray."""

import contextlib
import logging
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tracktune.core.environment import environment
from tracktune.core.errors import InputError
from tracktune.execution.ray.settings import QUIET_RAY, TOKEN_HINT, require_listener


def already_connected() -> bool:
    """Whether the calling program has a Ray of its own, which is then the one to use."""
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


@contextmanager
def remote_ray(address: str) -> Iterator[None]:
    """A connection to a running cluster for the length of the block. `address` is HOST:PORT or auto."""
    if address.startswith("http"):
        raise InputError(f"{address} is a Jobs address, which is for `submit`. --ray-address takes HOST:6379 or auto.")
    if address != "auto":
        require_listener(address, "Give the head's HOST:PORT, as `ray start` prints it.")
    with environment(**QUIET_RAY), contextlib.ExitStack() as stack:
        from ray.exceptions import AuthenticationError

        try:
            stack.enter_context(session(address))
        except AuthenticationError:
            raise InputError(f"The Ray cluster at {address} needs another token. {TOKEN_HINT}") from None
        except (ConnectionError, RuntimeError) as error:
            raise InputError(f"The Ray cluster at {address} cannot be used: {' '.join(str(error).split())}") from None
        yield


@contextmanager
def session(address: str) -> Iterator[None]:
    """This process as a driver of the Ray at `address`, for the length of the block."""
    import ray

    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)  # Ray has replaced it
        yield
    finally:
        ray.shutdown()
