"""Finds the best settings of a multi-object tracker for each detector. Each name loads on first use."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from tracktune.api.dashboard import dashboard as dashboard
    from tracktune.api.export import export as export
    from tracktune.api.init import init_spec as init_spec
    from tracktune.api.report import report as report
    from tracktune.api.search import run_search as run_search
    from tracktune.core.errors import InputError as InputError
    from tracktune.core.errors import TracktuneError as TracktuneError
    from tracktune.datasets.dataset import Data as Data
    from tracktune.execution.ray.jobs import Cluster as Cluster
    from tracktune.mlflow_log.live import sync as sync
    from tracktune.pipeline.evaluation import evaluate as evaluate
    from tracktune.pipeline.tracking import track as track
    from tracktune.pipeline.tracking import track_detections as track_detections
    from tracktune.tools.demo import write_demo as write_demo
    from tracktune.tools.reid import train_reid as train_reid
    from tracktune.tools.render import render as render
    from tracktune.trackers.params import Params as Params
    from tracktune.trackers.params import Stage as Stage
    from tracktune.trackers.params import param as param
    from tracktune.trackers.params import quantiles as quantiles
    from tracktune.trackers.params import steps as steps
    from tracktune.trackers.plugins.interface import Frame as Frame
    from tracktune.trackers.plugins.interface import OwnBoxes as OwnBoxes
    from tracktune.trackers.plugins.interface import Plugin as Plugin
    from tracktune.trackers.plugins.interface import VideoInfo as VideoInfo

_EXPORTS = {
    "core.errors": ("InputError", "TracktuneError"),
    "datasets.dataset": ("Data",),
    "pipeline.evaluation": ("evaluate",),
    "pipeline.tracking": ("track", "track_detections"),
    "execution.ray.jobs": ("Cluster",),
    "api.export": ("export",),
    "api.dashboard": ("dashboard",),
    "mlflow_log.live": ("sync",),
    "api.report": ("report",),
    "api.search": ("run_search",),
    "api.init": ("init_spec",),
    "tools.demo": ("write_demo",),
    "tools.reid": ("train_reid",),
    "tools.render": ("render",),
    "trackers.params": ("Params", "Stage", "param", "quantiles", "steps"),
    "trackers.plugins.interface": ("Frame", "OwnBoxes", "Plugin", "VideoInfo"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
