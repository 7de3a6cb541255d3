"""`python -m tests.image.buildah FOLDER`: builds docker/Dockerfile with buildah, which needs no Docker engine."""

import os
import platform
import re
import ssl
import subprocess
import sys
from pathlib import Path

from tests.support.scenes import REPOSITORY

IMAGE = "tracktune"
FOLDER_VARIABLE = "TRACKTUNE_TEST_IMAGE"
"""Tells the tests the folder of the Buildah that holds the image."""
SHOULD_PULL = os.environ.get("TRACKTUNE_TEST_PULL") == "1"
"""Whether to pull the real base image. Otherwise a stand-in is made, which needs no image registry."""
DOCKERFILE = REPOSITORY / "docker/Dockerfile"
BASE = "docker.io/library/" + re.findall(r"^FROM (\S+)", DOCKERFILE.read_text(), re.MULTILINE)[-1]
STAND_IN_PACKAGES = "python3,python3-pip,python-is-python3,ca-certificates,passwd"
CERTIFICATES = "/etc/ssl/trusted.pem"


class Buildah:
    """buildah with its images and containers in one folder, apart from the machine's own."""

    def __init__(self, folder):
        self.folder = Path(folder)
        # An overlay shares the image among its containers, where the driver vfs would copy it for each.
        storage = [f"--root={folder}/storage", f"--runroot={folder}/state", "--storage-driver=overlay"]
        self.program = ["env", "BUILDAH_ISOLATION=chroot", f"TMPDIR={folder}", "buildah", *storage]

    def __call__(self, *words):
        """Run one of its commands, and return what that prints."""
        return subprocess.check_output([*self.program, *words], text=True).strip()

    def build(self):
        if SHOULD_PULL:
            self("pull", BASE)
        else:
            self._make_stand_in_base()
        files = [f"--file={DOCKERFILE}", f"--ignorefile={DOCKERFILE}.dockerignore"]
        subprocess.check_call([*self.program, "bud", "--pull-never", f"--tag={IMAGE}", *files, REPOSITORY])

    def _make_stand_in_base(self):
        """This machine's Debian with its Python, under the base's name. It uses this machine's mirrors and trust."""
        container = self("from", "scratch")
        root = Path(self("mount", container))
        release = platform.freedesktop_os_release()["VERSION_CODENAME"]
        options = ["--variant=apt", f"--include={STAND_IN_PACKAGES}", "--skip=check/empty"]
        subprocess.check_call(["mmdebstrap", *options, release, root, *_debian_sources()])
        for marker in root.glob("usr/lib/python3*/EXTERNALLY-MANAGED"):
            marker.unlink()  # the real base lets pip install
        self("copy", container, ssl.get_default_verify_paths().cafile, CERTIFICATES)
        variables = {name: os.environ[name] for name in ("PIP_INDEX_URL", "PIP_DEFAULT_TIMEOUT") if name in os.environ}
        variables |= {"SSL_CERT_FILE": CERTIFICATES, "PIP_CERT": CERTIFICATES}
        variables["PATH"] = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        self("config", *(f"--env={name}={value}" for name, value in variables.items()), container)
        self("commit", "--quiet", "--rm", container, BASE)


def _debian_sources():
    """The lines of a sources.list. Without any, mmdebstrap takes Debian's own mirror."""
    line = "deb $(REPO_URI) $(RELEASE) $(COMPONENT)"
    query = ["apt-get", "indextargets", "--format", line, "Identifier: Packages", "Origin: Debian"]
    return sorted(set(subprocess.check_output(query, text=True).splitlines()))


if __name__ == "__main__":
    Buildah(sys.argv[1]).build()
