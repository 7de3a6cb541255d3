"""The packages from an index that a registered model needs."""

import ast
import importlib.metadata
import logging
import sys
from pathlib import Path

from tracktune.pipeline.config import Config

log = logging.getLogger(__name__)

FOR_TRACKING = (
    "filelock",
    "lazy-loader",
    "numba",
    "numpy",
    "pandas",
    "platformdirs",
    "pyarrow",
    "pycocotools",
    "pydantic",
    "pyyaml",
    "scipy",
)
"""What `track_detections` imports when it is given no frames."""
FOR_MODEL_FILES = ("onnx", "opencv-contrib-python-headless")
FOR_FRAMES = ("av", "opencv-contrib-python-headless")


def model_requirements(config: Config, bundle: Path) -> list[str]:
    """The lines of a requirements file, with the versions that are installed. `bundle` is the config's folder."""
    packages = set(FOR_TRACKING)
    if config.tracker.load().needs_frames(config.params):
        packages.update(FOR_FRAMES)
    if any(bundle.rglob("*.onnx")):
        packages.update(FOR_MODEL_FILES)
    if modules := _plugin_modules(config, bundle):
        owners = importlib.metadata.packages_distributions()
        for module in sorted(modules):
            from_index = [package for package in owners.get(module, ()) if _is_from_index(package)]
            packages.update(package.lower() for package in from_index)
            if not from_index:
                log.warning("%s came from no package index. Install it yourself where the model runs.", module)
    # No index has a local version, such as the +cpu of 2.9.0+cpu.
    return [f"{package}=={importlib.metadata.version(package).partition('+')[0]}" for package in sorted(packages)]


def _plugin_modules(config: Config, bundle: Path) -> set[str]:
    """The top-level modules that a plug-in imports, but for Python's, tracktune's and those in the bundle."""
    tracker = config.tracker
    if tracker.is_plugin and tracker.file is None:
        imported = [tracker.name.partition(":")[0]]
    else:
        imported = [module for file in bundle.rglob("*.py") for module in _imports(file)]
    carried = {path.stem for path in bundle.rglob("*") if path.is_dir() or path.suffix == ".py"} | {"tracktune"}
    return {module.partition(".")[0] for module in imported} - carried - sys.stdlib_module_names


def _imports(file: Path) -> list[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # a helper that the plug-in never loads
        return []
    modules = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and node.level == 0:
            modules.append(node.module)
    return modules


def _is_from_index(package: str) -> bool:
    """One from a folder or a repository is not named, since an index may have a stranger's package of that name."""
    distribution = importlib.metadata.distribution(package)
    return distribution.read_text("INSTALLER") is not None and distribution.read_text("direct_url.json") is None
