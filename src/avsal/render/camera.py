"""Moving a window along one axis as a camera operator would: rest, pan or jump.

Dynamic programming finds the path that keeps the most attention less the cost of its moves. Attention that the
window's edge cuts through counts against it, so it never rests between two people who do not both fit.
"""

from itertools import pairwise

import numpy as np

RATE = 10  # steps a second
LOCK = 12  # steps of rest after a jump, and at a shot's start
# What attention is worth, by its distance from the window's middle in widths.
DISTANCES, WORTH = (0, 0.4, 0.5, 0.58), (1, 0.85, -0.6, 0)
# Costs, in seconds of all the attention:
JUMP_COST = 0.1
START_COST = 0.04  # of starting a pan
TRAVEL_COST = 0.06  # for each width of the window
FASTEST = 0.8  # widths a second
SHORTEST_JUMP = 0.5  # widths; a shorter one would look like a fault
EASING = 0.3  # seconds on each side over which a pan speeds up and slows down


def plan(attention: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    """The window's first cell at each step, and flags for the steps that it jumps to.

    Args:
        attention: (steps, cells), each row summing to 1 at the most.
        width: of the window, in cells.
    """
    steps, cells = attention.shape
    starts = np.linspace(0, cells - width, max(1, round(cells - width) + 1))
    offsets = (np.arange(cells)[:, None] + 0.5 - starts - width / 2) / width
    worth = np.interp(np.abs(offsets), DISTANCES, WORTH)
    rewards = attention @ (worth / RATE)
    rewards -= 1e-6 * np.abs(starts - starts.mean())  # with nothing to choose by, the middle
    held = np.vstack([np.zeros(len(starts)), rewards.cumsum(0)])
    apart = np.abs(starts[:, None] - starts) / width
    pan_costs = np.where(apart <= max(FASTEST / RATE, 1.5 / width), TRAVEL_COST * apart + 0.002, np.inf)
    jump_costs = np.where(apart >= min(SHORTEST_JUMP, max(apart.max(), 0.25)), JUMP_COST, np.inf)

    # For each step and place: the best total when at rest there, and when panning through it.
    resting, panning = np.full((2, steps, len(starts)), -np.inf)
    came_from = np.zeros((2, steps, len(starts)), np.int16)  # [0] a jump's origin, or -1 rest, -2 pan; [1] a pan's
    resting[:LOCK], came_from[0] = held[1 : LOCK + 1], -1
    places = np.arange(len(starts))
    for step in range(LOCK, steps):
        stopping = panning[step - 1] > resting[step - 1]
        resting[step] = np.maximum(resting[step - 1], panning[step - 1]) + rewards[step]
        came_from[0, step] = -1 - stopping
        options = np.maximum(panning[step - 1], resting[step - 1] - START_COST) - pan_costs
        came_from[1, step] = options.argmax(1)
        panning[step] = options[places, came_from[1, step]] + rewards[step]
        if step >= 2 * LOCK - 1:
            options = resting[step - LOCK] - jump_costs
            origins = options.argmax(1)
            landed = options[places, origins] + held[step + 1] - held[step + 1 - LOCK]
            better = landed > resting[step]
            resting[step, better], came_from[0, step, better] = landed[better], origins[better]

    path, jumps = np.zeros(steps, int), np.zeros(steps, bool)
    step, moving = steps - 1, panning[-1].max() > resting[-1].max()
    place = int((panning if moving else resting)[-1].argmax())
    while step >= 0:
        path[step], origin = place, int(came_from[int(moving), step, place])
        if moving:
            place, step = origin, step - 1
            moving = panning[step, place] > resting[step, place] - START_COST
        elif origin < 0:
            step, moving = step - 1, origin == -2
        else:
            path[step + 1 - LOCK : step], jumps[step + 1 - LOCK] = place, True
            place, step = origin, step - LOCK
    return starts[path], jumps


def follow(attention: np.ndarray, width: float, times: np.ndarray) -> np.ndarray:
    """The window's first cell at `times`, in seconds from the first step, with its pans eased in and out."""
    path, jumps = plan(attention, width)
    reach = round(EASING * RATE)
    kernel = np.hanning(2 * reach + 3)[1:-1]
    positions = np.empty(len(times))
    edges = np.r_[0, np.flatnonzero(jumps), len(path)]
    for first, end in pairwise(edges):
        eased = np.convolve(np.pad(path[first:end], reach, "edge"), kernel / kernel.sum(), "valid")
        frames = slice(np.searchsorted(times * RATE, first) if first else 0, None)
        positions[frames] = np.interp(times[frames] * RATE - 0.5, np.arange(first, end), eased)
    return positions
