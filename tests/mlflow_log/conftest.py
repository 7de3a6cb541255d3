import http.server
import threading
from pathlib import Path

import pytest

from tests.support import scenes

ONE_POINT = {"sigma_iou": [0.5]}


@pytest.fixture
def spec(streets):
    """Writes the spec of a search of one point."""
    return lambda **keys: scenes.write_spec(streets, **{"space": ONE_POINT, "log_top": 1} | keys)


@pytest.fixture
def users_database(monkeypatch):
    """A new database that MLFLOW_TRACKING_URI names. Gives a client of it."""
    from tracktune.mlflow_log.client import MlflowLog
    from tracktune.results.store import Store

    MlflowLog(Store("empty")).check()  # quicker than MLflow's own way to make one
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path('empty/mlflow.db').rename('users.db').absolute()}")
    return MlflowLog(Store()).client


@pytest.fixture
def server(monkeypatch):
    """A server on loopback that MLFLOW_TRACKING_URI names. Its `answer` gives the status and the text for a path."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.server.paths.append(self.path)
            status, text = self.server.answer(self.path)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(text.encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths = []
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
