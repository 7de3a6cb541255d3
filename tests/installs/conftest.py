import os
import subprocess

import pytest
from filelock import FileLock

from tests.support.scenes import REPOSITORY

TORCH = os.environ.get("TRACKTUNE_TEST_TORCH", "torch==2.13.0")


@pytest.fixture(scope="session")
def torch_folder():
    """PyTorch is installed once, in a folder of its own, so that the other tests never see it."""
    folder = REPOSITORY / ".venv-reid"
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "install.lock"):
        if not (folder / "torch").is_dir():
            pip = REPOSITORY / ".tools/bin/pip"
            subprocess.run([pip, "install", "--quiet", "--target", folder, TORCH, "safetensors"], check=True)
    return folder
