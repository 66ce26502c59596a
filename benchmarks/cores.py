"""How `predict` uses cores: its time and memory with more and more threads, and the work that only one can do.

    python benchmarks/cores.py DATA [--py-spy PROGRAM]

py-spy samples how long the interpreter's lock is held, which bounds the gain from any number of cores.
"""

import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path

import speed_inputs
import yardstick
from speed import measure
from yardstick import print_table

from avsal.core.context import Context

VIDEO = "10 min"
THREADS = (1, 2, 4, 8, 16)
SAMPLES = 200  # a second
# The calling thread demuxes, shrinks the pictures, finds shots, decodes the sound and stores the maps.
CALLING_THREAD = """
import avsal, sys, time
avsal.predict(sys.argv[1], threads=2).save("maps.h5")
print(time.thread_time() / time.process_time())
"""


def predict(video: Path, threads: int) -> list[str]:
    return ["-m", "avsal", "predict", str(video), "--threads", str(threads)]


def samples(py_spy: Path, video: Path, *options: str) -> int:
    words = [py_spy, "record", "--nonblocking", "-r", str(SAMPLES), "-f", "raw", "-o", "samples.txt", *options]
    subprocess.run([*words, "--", sys.executable, *predict(video, 1)], capture_output=True, check=False)
    return sum(int(line.rpartition(" ")[2]) for line in Path("samples.txt").read_text().splitlines())


def main() -> None:
    parser = yardstick.parser(__doc__)
    parser.add_argument("--py-spy", type=lambda text: Path(text).resolve())
    options = parser.parse_args()
    data = options.data.resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), ProcessPoolExecutor(1) as maker:
        video = maker.submit(speed_inputs.make, data, VIDEO).result()
        runs = {threads: measure(predict(video, threads), 1) for threads in THREADS}
        print_table(
            [f"Threads, on {Context.of().threads} cores", "Seconds", "Speed-up", "Peak MB"],
            ([threads, seconds, runs[1][0] / seconds, f"{size:.0f}"] for threads, (seconds, size) in runs.items()),
        )
        shares = {"The calling thread": float(subprocess.check_output([sys.executable, "-c", CALLING_THREAD, video]))}
        if spy := options.py_spy:
            shares["The interpreter's lock"] = samples(spy, video, "--gil") / samples(spy, video)
    print_table(
        ["Serial work", "Share of processor time", "The most speed-up that it allows"],
        ([name, share, f"{1 / share:.1f}"] for name, share in shares.items()),
    )


if __name__ == "__main__":
    main()
