"""Puts a config in MLflow's model registry."""

import shutil
import tempfile
from pathlib import Path

import mlflow.pyfunc
from mlflow.exceptions import MlflowException

from tracktune import __version__
from tracktune.core.errors import InputError
from tracktune.core.files import write_text
from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.runs import search_run
from tracktune.pipeline.config import load_config
from tracktune.pipeline.documents import to_yaml
from tracktune.results.search_result import SearchResult
from tracktune.results.store import Store, slug


def register_config(store: Store, result: SearchResult, config: Path, name: str) -> str:
    """Returns the URI that `mlflow.pyfunc.load_model` takes."""
    if not name.strip() or set(name) & set("/:@"):
        raise InputError(f"--register {name}: a model's name must not be empty or contain /, : or @.")
    book = MlflowLog(store)
    with book.talking() as client, tempfile.TemporaryDirectory(prefix="tracktune-") as temporary:
        bundle, model = Path(temporary, "tracker"), Path(temporary, "model")
        _write_bundle(config, bundle)
        mlflow.pyfunc.save_model(
            str(model),
            python_model=str(Path(__file__).with_name("model.py")),
            artifacts={"tracker": str(bundle)},
            pip_requirements=[f"tracktune=={__version__}"],
        )
        run = search_run(book, result.record.name, result.record.id).info
        place = f"models/{slug(name)}-{len(client.list_artifacts(run.run_id, 'models')) + 1}"
        client.log_artifacts(run.run_id, str(model), place)
        try:
            client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        version = client.create_model_version(name, f"{run.artifact_uri}/{place}", run.run_id)
    return f"models:/{name}/{version.version}"


def _write_bundle(path: Path, folder: Path) -> None:
    """The config with the plug-in and the ONNX model that it names, so that it loads on any machine."""
    config = load_config(path)
    folder.mkdir()
    name, params = config.tracker.copy_to(folder).removeprefix(f"{folder}/"), config.params.written()
    for key, value in params.items():
        if isinstance(value, str) and value.endswith(".onnx") and Path(value).is_file():
            params[key] = Path(shutil.copy(value, folder)).name
    write_text(folder / "config.yaml", to_yaml({"tracker": name, "params": params}))
