"""A container's limits count, in both versions of Linux's control groups."""

import pytest

from tichujax.compute import devices, resources

V1 = "5:cpu,cpuacct:/jobs/a\n4:memory:/jobs/a\n1:name=systemd:/other\n0::/"
V2 = "0::/jobs/a"


@pytest.fixture
def limit(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(resources, "_MOUNT", tmp_path)

    def write(membership, files):
        for name, text in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        (V2, {"jobs/a/memory.max": "max"}, 1100),
        (V2, {"jobs/a/memory.max": 300}, 400),
        (V2, {"jobs/a/memory.max": 300, "jobs/memory.max": 200, "memory.swap.max": 0}, 200),
        (V2, {"jobs/b/memory.max": 300}, 1100),
        ("0::/", {"memory.max": 300, "memory.swap.max": 50}, 350),
        (V1, {"memory/jobs/a/memory.limit_in_bytes": 2**63 - 4096}, 1100),
        (V1, {"memory/memory.limit_in_bytes": 300}, 400),
        (V1, {"memory/jobs/a/memory.memsw.limit_in_bytes": 320}, 320),
    ],
)
def test_the_tightest_memory_limit_counts(membership, files, expected, limit):
    limit(membership, files)
    assert resources.memory_limit(ram=1000, swap=100) == expected


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        (V2, {"jobs/a/cpu.max": "max 100000"}, 64),
        (V2, {"jobs/a/cpu.max": "800000 100000", "jobs/cpu.max": "250000 100000"}, 3),
        (V2, {"cpu.max": "10000 100000"}, 1),
        (V1, {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
        (V1, {"cpu/cpu.cfs_quota_us": 100000, "cpu/cpu.cfs_period_us": 50000}, 2),
    ],
)
def test_a_cpu_quota_is_rounded_up_to_cores(membership, files, expected, limit):
    limit(membership, files)
    assert resources.core_limit(64) == expected


def test_a_system_without_control_groups_has_no_limit(limit):
    assert (resources.memory_limit(1000, 100), resources.core_limit(64)) == (1100, 64)


@pytest.mark.skipif("sys.platform != 'linux'")
def test_the_memory_checks_and_the_devices_follow_the_limits(limit):
    limit("0::/", {"memory.max": 10**9, "memory.swap.max": 0, "cpu.max": "100000 100000"})
    assert resources.host_room() < 10**9
    assert devices.cores() == 1
