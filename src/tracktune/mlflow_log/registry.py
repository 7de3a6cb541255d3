"""Puts a config in MLflow's model registry."""

import tempfile
from pathlib import Path

from tracktune.core.content import PACKAGE_ROOT
from tracktune.core.errors import InputError
from tracktune.exporters.bundle import write_bundle
from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.library import MlflowException, mlflow
from tracktune.mlflow_log.requirements import model_requirements
from tracktune.pipeline.config import Config
from tracktune.results.search_result import SearchResult
from tracktune.results.store import Store, slug

MODEL_PROGRAM = Path(__file__).with_name("model.py")


def register_config(store: Store, result: SearchResult, config: Config, name: str) -> str:
    """Add a version to the model called `name`. Returns the URI that `mlflow.pyfunc.load_model` takes."""
    if not name.strip() or set(name) & set("/:@"):
        raise InputError(f"--register {name}: a model's name must not be empty or contain /, : or @.")
    mlflow_log = MlflowLog(store)
    with mlflow_log.talking() as client, tempfile.TemporaryDirectory(prefix="tracktune-") as temporary:
        model = _save_model(config, Path(temporary))
        run = mlflow_log.search_run(result.record.name, result.record.id).info
        models_so_far = len(mlflow_log.artifact_names(f"{run.artifact_uri}/models"))
        artifact_path = f"models/{slug(name)}-{models_so_far + 1}"
        client.log_artifacts(run.run_id, str(model), artifact_path)
        try:
            client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        version = client.create_model_version(name, f"{run.artifact_uri}/{artifact_path}", run.run_id)
    return f"models:/{name}/{version.version}"


def _save_model(config: Config, folder: Path) -> Path:
    write_bundle(config, folder / "tracker")
    mlflow.pyfunc.save_model(
        str(folder / "model"),
        python_model=str(MODEL_PROGRAM),
        artifacts={"tracker": str(folder / "tracker")},
        # tracktune is on no index, where anyone could publish under its name. So the model carries it.
        code_paths=[str(PACKAGE_ROOT)],
        pip_requirements=model_requirements(config, folder / "tracker"),
    )
    return folder / "model"
