import os
import subprocess
import sys
from pathlib import Path

import avsal

LOOP = """
from avsal.core.kernels import kernel

@kernel()
def double(value):
    return 2 * value

print(double(21))
"""


def run_loop(folder, cache_home):
    (folder / "loop.py").write_text(LOOP)
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"), str(cache_home))
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | homes
    return subprocess.run([sys.executable, folder / "loop.py"], env=environment, capture_output=True, text=True)


def test_a_kernel_is_cached(tmp_path):
    assert run_loop(tmp_path, tmp_path).stdout == "42\n"
    assert list(tmp_path.rglob("*.nbi"))


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file where a folder is needed stops even the superuser
    finished = run_loop(tmp_path, blocked)
    assert (finished.stdout, finished.stderr) == ("42\n", "")


def test_only_the_helper_uses_numbas_decorators():
    sources = Path(avsal.__file__).parent.rglob("*.py")
    assert [f"{path.parent.name}/{path.name}" for path in sources if "njit" in path.read_text("utf-8")] == [
        "core/kernels.py"
    ]
