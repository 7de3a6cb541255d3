"""Where a store's searches are logged: the place in MLFLOW_TRACKING_URI, or else a database in the store."""

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tracktune.mlflow_log.database import database_file
from tracktune.results.store import Store

SERVERS = ("http", "databricks")
DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
"""How the URIs of each kind begin."""


def named_uri(store: Store) -> str | None:
    """MLFLOW_TRACKING_URI, with a relative path made absolute. None if it is unset or names the store's database."""
    uri = os.environ.get("MLFLOW_TRACKING_URI")
    if not uri:
        return None
    if uri.startswith("sqlite"):
        return _named_sqlite(uri, store)
    if uri.startswith("file:") and not uri.startswith("file:/"):
        return Path(unquote(urlsplit(uri).path)).absolute().as_uri()
    if ":" not in uri and not uri.startswith((*SERVERS, "/")):
        return str(Path(uri).absolute())
    return uri


def sqlite_uri(path: Path) -> str:
    """The tracking URI of a database file."""
    from sqlalchemy import URL  # slow to import

    return URL.create("sqlite", database=str(path)).render_as_string()


def _named_sqlite(uri: str, store: Store) -> str | None:
    from sqlalchemy import make_url  # slow to import
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(uri)
    except (ArgumentError, ValueError):
        return uri  # opening it says what is wrong
    if not url.database or url.database.startswith((":memory:", "file:")):
        return uri
    path = Path(url.database)
    if os.path.realpath(path) == os.path.realpath(database_file(store)):
        return None
    return uri if path.is_absolute() else url.set(database=str(path.absolute())).render_as_string()
