"""How often the 95% intervals cover the true mean, or the true difference of means, of made-up data.

With 4,000 samples of each size, a coverage is exact to about one point.
"""

import argparse

import numpy as np
from yardstick import print_table

from avsal.experiments.statistics import student_interval, welch_interval

PAIRED_SIZES = (3, 8, 30)
GROUP_SIZES = ((3, 3), (4, 5), (8, 8), (8, 31), (3, 31), (2, 31))
SPREADS = (1, 4)  # the first group's deviation, over the second's


def coverage(intervals: list[tuple[float, float]]) -> str:
    """The truth is always 0."""
    lows, highs = np.transpose(intervals)
    return f"{np.mean((lows <= 0) & (highs >= 0)):.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4000)
    rounds, random = parser.parse_args().rounds, np.random.default_rng(0)

    def normal(size: int) -> np.ndarray:
        return random.normal(size=(rounds, size))

    def skewed(size: int) -> np.ndarray:
        return random.exponential(size=(rounds, size)) - 1

    rows = []
    for size in PAIRED_SIZES:
        rows.append([size, *(coverage(list(map(student_interval, draw(size)))) for draw in (normal, skewed))])
    print_table(["Student's", "Normal", "Exponential"], rows)

    rows = []
    for first, second in GROUP_SIZES:
        intervals = [
            list(map(welch_interval, spread * normal(first), normal(second), strict=True)) for spread in SPREADS
        ]
        rows.append([f"{first} and {second}", *map(coverage, intervals)])
    print_table(["Welch's, normal", *(f"The first spreads {spread} times as far" for spread in SPREADS)], rows)


if __name__ == "__main__":
    main()
