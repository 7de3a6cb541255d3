"""Puts a config in MLflow's model registry."""

import logging
import tempfile
from pathlib import Path

from tracktune.core.content import PACKAGE_ROOT
from tracktune.core.errors import InputError
from tracktune.exporters.bundle import write_bundle
from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.library import MlflowException, Model, ModelSignature, ParamSchema, ParamSpec, mlflow
from tracktune.mlflow_log.requirements import model_requirements
from tracktune.pipeline.config import Config
from tracktune.results.record import StudyRecord
from tracktune.results.search_result import SearchResult
from tracktune.results.store import Store, slug

log = logging.getLogger(__name__)

MODEL_PROGRAM = Path(__file__).with_name("model.py")


def register_config(store: Store, result: SearchResult, study: StudyRecord, config: Config, name: str) -> str:
    """Add a version to the model called `name`. Returns the URI that `mlflow.pyfunc.load_model` takes."""
    if not name.strip() or set(name) & set("/:@"):
        raise InputError(f"--register {name}: a model's name must not be empty or contain /, : or @.")
    mlflow_log = MlflowLog(store)
    with mlflow_log.talking() as client, tempfile.TemporaryDirectory(prefix="tracktune-") as temporary:
        model = _save_model(config, study, Path(temporary))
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


def _save_model(config: Config, study: StudyRecord, folder: Path) -> Path:
    write_bundle(config, folder / "tracker")
    mlflow.pyfunc.save_model(
        str(folder / "model"),
        python_model=str(MODEL_PROGRAM),
        artifacts={"tracker": str(folder / "tracker")},
        # As `signature=`, MLflow would warn that there is no input example.
        mlflow_model=Model(signature=_signature(config, study)),
        # tracktune is on no index, where anyone could publish under its name. So the model carries it.
        code_paths=[str(PACKAGE_ROOT)],
        pip_requirements=model_requirements(config, folder / "tracker"),
    )
    return folder / "model"


def _signature(config: Config, study: StudyRecord) -> ModelSignature:
    """The `params` of `predict`, with the search's own as defaults. MLflow has no None, so empty is "not known"."""
    needs_frames = config.tracker.load().needs_frames(config.params)
    size = None if needs_frames else study.size  # frames have their own
    params = [
        ParamSpec("size", "long", list(size or ()), shape=(-1,)),
        ParamSpec("rate", "double", float(study.rate or 0)),
    ]
    if needs_frames:
        params.append(ParamSpec("frames", "string", ""))
        log.warning("This setting reads the frames. Give the model's predict() params={'frames': PATH}.")
    elif len(set(study.sizes)) > 1 or len(set(study.rates)) > 1:
        log.info(
            "The search's sequences differ in size or rate. Give the model's predict() each video's own, as "
            "params={'size': [WIDTH, HEIGHT], 'rate': RATE}."
        )
    return ModelSignature(params=ParamSchema(params))
