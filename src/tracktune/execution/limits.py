"""The cores and the memory that this process may use, which in a container are not those of the machine.

Ray and joblib read only the topmost cgroup. That misses the limits of systemd and Slurm, and those of a container
that shares the host's cgroup namespace.
"""

import math
import os
from pathlib import Path

import psutil

OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """How many cores this process may use, by its affinity and its CPU quota. Part of a core counts as one."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for cgroup in _cgroups("cpu"):
        match _numbers(cgroup / "cpu.max", cgroup / "cpu.cfs_quota_us", cgroup / "cpu.cfs_period_us"):
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(limits)


def usable_memory() -> int:
    """The bytes that are free on the machine, or this process's memory limit if that is less."""
    limits = [psutil.virtual_memory().available]
    for cgroup in _cgroups("memory"):
        limits += _numbers(cgroup / "memory.max", cgroup / "memory.limit_in_bytes")
    return min(limits)


def _cgroups(controller: str) -> list[Path]:
    """The folders of this process's cgroup and of all above it, whose limits apply too. Some may not be mounted."""
    folders = []
    for line in _read(OWN_CGROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            mount = CGROUP_ROOT  # version 2
        elif controller in controllers.split(","):
            mount = CGROUP_ROOT / controller  # version 1
        else:
            continue
        own = Path(path.lstrip("/"))
        folders += [mount / cgroup for cgroup in (own, *own.parents)]
    return folders


def _numbers(*files: Path) -> list[int]:
    """The numbers in those files that exist, without `max` and -1, which stand for no limit."""
    return [int(word) for file in files for word in _read(file).split() if word.isdigit()]


def _read(file: Path) -> str:
    try:
        return file.read_text(errors="surrogateescape")
    except OSError:
        return ""
