"""Runs a command in a network namespace that has only loopback, where the system allows that.

A Ray cluster of several nodes listens on every interface, so the tests start one only in here. The mounts are
private too, for the test that fills a disk.
"""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys

SET_INTERFACE_FLAGS, UP = 0x8914, 1
MARKER = "TRACKTUNE_TEST_NAMESPACE"


def is_offline():
    return os.environ.get(MARKER) == "1"


def unshare_command():
    """The start of a command that gets a namespace; None where the system allows none."""
    for options in ([], ["--map-current-user", "--keep-caps"]):
        command = ["unshare", "--net", "--mount", *options]
        if shutil.which("unshare") and subprocess.run([*command, "true"], capture_output=True).returncode == 0:
            return command
    return None


if __name__ == "__main__":
    command = sys.argv[1:]
    if command[0] == "--inside":
        del command[0]
        os.environ[MARKER] = "1"
        with socket.socket() as handle:
            fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    elif unshare := unshare_command():
        command = [*unshare, sys.executable, "-m", "tests.offline", "--inside", *command]
    os.execvp(command[0], command)
