"""`python -m tests.image [PYTEST_ARGUMENT]...`: builds the image, tests it offline, and removes it."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.image.buildah import FOLDER_VARIABLE, SHOULD_PULL


def main():
    programs = ["buildah"] if SHOULD_PULL else ["buildah", "mmdebstrap"]
    if os.geteuid() != 0 or not all(map(shutil.which, programs)):
        return f"Building the image needs root, and {' and '.join(programs)}."
    # Both steps keep their mounts to themselves, so that the folder is safe to remove however they end.
    with tempfile.TemporaryDirectory(prefix="tracktune-image-") as folder:
        if subprocess.call(["unshare", "--mount", sys.executable, "-m", "tests.image.buildah", folder]) != 0:
            return "The image did not build."
        pytest = [sys.executable, "-m", "pytest", Path(__file__).parent, *sys.argv[1:]]
        offline = [sys.executable, "-m", "tests.offline"]
        return subprocess.call([*offline, *pytest], env=os.environ | {FOLDER_VARIABLE: folder})


sys.exit(main())
