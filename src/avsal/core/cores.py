"""How many cores this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

OWN_CONTROL_GROUPS = Path("/proc/self/cgroup")
CONTROL_GROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """Those that it may run on, but no more than its container's CPU quota, rounded up."""
    cores = os.process_cpu_count() or 1
    for group in _control_groups():
        with suppress(OSError, ValueError):  # it has no quota
            quota, period = _quota_and_period(group)
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores


def _control_groups() -> Iterator[Path]:
    """The folders of the Linux control groups that this process is in, and of those above them."""
    with suppress(OSError):  # another system
        for line in OWN_CONTROL_GROUPS.read_bytes().splitlines():
            _, controllers, name = os.fsdecode(line).split(":", 2)
            # Version 2 has one tree, and names no controllers. Version 1 has a tree for each set of them.
            if not controllers or "cpu" in controllers.split(","):
                group = Path(name.lstrip("/"))
                tree = CONTROL_GROUPS / "cpu" if controllers else CONTROL_GROUPS
                yield from (tree / folder for folder in (group, *group.parents))


def _quota_and_period(group: Path) -> tuple[int, int]:
    """Microseconds of CPU time that a group may use, and in how many microseconds of real time."""
    if (group / "cpu.max").exists():
        quota, period = (group / "cpu.max").read_text().split()
    else:
        quota, period = (group / "cpu.cfs_quota_us").read_text(), (group / "cpu.cfs_period_us").read_text()
    return int(quota), int(period)
