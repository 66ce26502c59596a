import os

import pytest

from avsal.core import cores
from avsal.core.context import Context

VERSION_1 = "5:memory:/elsewhere\n4:cpu,cpuacct:/docker/abc\n0::/\n"


def version_1(quota):
    return {"cpu/cpu.cfs_quota_us": f"{quota}\n", "cpu/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("own_groups", "files", "threads"),
    [
        (None, {}, 64),
        ("0::/\n", {"cpu.max": "max 100000\n"}, 64),
        ("0::/\n", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/\n", {"cpu.max": "10000 100000\n"}, 1),
        ("0::/\n", {"cpu.max": "9900000 100000\n"}, 64),
        ("0::/pod/box\n", {"pod/cpu.max": "200000 50000\n", "pod/box/cpu.max": "800000 100000\n"}, 4),
        ("0::/pod/box\n", {"other/cpu.max": "100000 100000\n"}, 64),
        (VERSION_1, version_1(300000), 3),
        (VERSION_1, version_1(-1), 64),
    ],
)
def test_the_default_threads_obey_a_cpu_quota(tmp_path, monkeypatch, own_groups, files, threads):
    for name, text in (files | ({"own": own_groups} if own_groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(cores, "OWN_CONTROL_GROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    assert (Context.of().threads, Context.of(7).threads) == (threads, 7)
