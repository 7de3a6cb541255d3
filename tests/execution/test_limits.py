import os
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from tracktune.execution import limits

GIB = 2**30
V1 = "4:memory:{0}\n3:cpuset:/\n2:cpu,cpuacct:{0}\n0::/\n"


@pytest.fixture
def large_host(monkeypatch):
    """Lays out the cgroups of a process on a machine with 64 cores and 500 GiB free."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=500 * GIB))
    monkeypatch.setattr(limits, "OWN_CGROUPS", Path("own"))
    monkeypatch.setattr(limits, "CGROUP_ROOT", Path("cgroup"))

    def lay_out(own, files):
        if own:
            Path("own").write_text(own)
        for name, content in files.items():
            Path("cgroup", name).parent.mkdir(parents=True, exist_ok=True)
            Path("cgroup", name).write_text(f"{content}\n")

    return lay_out


def v1_quota(folder, quota):
    return {f"cpu/{folder}/cpu.cfs_quota_us": quota, f"cpu/{folder}/cpu.cfs_period_us": 100000}


@pytest.mark.parametrize(
    ("own", "files", "cores"),
    [
        pytest.param(None, {}, 64, id="no cgroups"),
        pytest.param("0::/\n", {"cpu.max": "max 100000"}, 64, id="v2, no quota"),
        pytest.param("0::/\n", {"cpu.max": "200000 100000"}, 2, id="v2, Docker"),
        pytest.param("0::/\n", {"cpu.max": "10000 100000"}, 1, id="v2, part of a core"),
        pytest.param("0::/\n", {"cpu.max": "9900000 100000"}, 64, id="v2, more than the machine"),
        pytest.param(
            "0::/a/b/c\n",
            {"a/cpu.max": "250000 100000", "a/b/cpu.max": "800000 100000", "a/b/c/cpu.max": "max 100000"},
            3,
            id="v2, nested",
        ),
        pytest.param("0::/a\n", {"other/cpu.max": "100000 100000"}, 64, id="v2, another's quota"),
        pytest.param(V1.format("/"), v1_quota(".", -1), 64, id="v1, no quota"),
        pytest.param(V1.format("/docker/1f"), v1_quota(".", 200000), 2, id="v1, Docker"),
        pytest.param(V1.format("/a/b"), v1_quota("a", 400000) | v1_quota("a/b", -1), 4, id="v1, nested"),
    ],
)
def test_a_cpu_quota_limits_the_cores(large_host, own, files, cores):
    large_host(own, files)
    assert limits.usable_cores() == cores


@pytest.mark.parametrize(
    ("own", "files", "gib"),
    [
        ("0::/\n", {"memory.max": "max"}, 500),
        ("0::/a/b\n", {"a/memory.max": 2 * GIB, "a/b/memory.max": "max"}, 2),
        (V1.format("/"), {"memory/memory.limit_in_bytes": 9223372036854771712}, 500),
        (V1.format("/docker/1f"), {"memory/memory.limit_in_bytes": 4 * GIB}, 4),
    ],
)
def test_a_containers_limit_caps_the_memory(large_host, own, files, gib):
    large_host(own, files)
    assert limits.usable_memory() == gib * GIB
