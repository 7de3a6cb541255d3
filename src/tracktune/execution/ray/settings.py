"""What every connection to Ray needs: settings that keep it quiet, and an address that answers."""

import socket
import textwrap
from urllib.parse import urlsplit

from tracktune.core.errors import InputError

QUIET_RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # A head sends one last report even with usage statistics off.
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    # Under `uv run`, Ray would otherwise copy the project and build a new environment for its workers.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
TOKEN_HINT = "Set RAY_AUTH_TOKEN to the cluster's token."
CONNECT_SECONDS = 3.0
USUAL_PORTS = {"http": 80, "https": 443}
LONGEST_SUMMARY = 300


def summary(message: str) -> str:
    """The start of one of Ray's messages, which can fill a screen, on one line and without a full stop."""
    return textwrap.shorten(message, LONGEST_SUMMARY).rstrip(".")


def require_listener(address: str, hint: str) -> None:
    """Refuse an address where nothing listens. Ray's own clients would retry it for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        port = parts.port or USUAL_PORTS.get(parts.scheme)
        if not (parts.hostname and port):
            raise ValueError("it needs a host and a port")
        socket.create_connection((parts.hostname, port), CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise InputError(f"No Ray cluster answers at {address}: {error}. {hint}") from None
