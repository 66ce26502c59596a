"""Moving a window along one axis as a camera operator would: rest, pan or jump.

Dynamic programming finds the path with the most reward, which composition.py gives, less the cost of its moves.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

RATE = 10  # steps a second
USUAL_HOLD = 1.2  # seconds
# Costs, in seconds of all the attention:
SAME_SUBJECT_COST = 2.0  # of a jump, for the attention that both of its ends hold: one subject is followed by a pan
START_COST = 0.2  # of starting a pan
PAN_COST = 0.016  # of each step of one
TRAVEL_COST = 0.15  # for each width of the window
FASTEST = 1.0  # widths a second
SHORTEST_JUMP = 0.5  # widths; a shorter one would look like a fault
EASING = 0.3  # seconds on each side over which a pan speeds up and slows down
_RESTED, _STOPPED = -1, -2  # in place of a jump's origin
_TINY = 1e-6  # against rounding, and to break ties


@dataclass(frozen=True)
class Choices:
    """Where the window may be at each step of one shot, and what each place is worth."""

    places: np.ndarray  # (places,) evenly spaced, in widths of the window
    attention: np.ndarray  # (steps, places): the share of it that is in the window
    rewards: np.ndarray  # (steps, places); 1 is all the attention, well placed
    jump_costs: np.ndarray  # (steps, places) of arriving there by a jump, in seconds of all the attention


def plan(choices: Choices, hold: float, jump_steps: range) -> tuple[np.ndarray, np.ndarray]:
    """The index of the window's place at each step, and flags for the steps that it jumps to.

    Args:
        choices: the shot.
        hold: seconds of rest after a jump. None comes sooner after the start of `jump_steps`, or nearer to their end.
        jump_steps: those outside any gradual transition.
    """
    steps, count = choices.rewards.shape
    hold_steps, each_place = max(1, int(np.ceil(hold * RATE - _TINY))), np.arange(count)
    off_centre = np.abs(choices.places - choices.places.mean())
    rewards = choices.rewards / RATE - _TINY * off_centre  # if in doubt, the middle
    rewards_before = np.vstack([np.zeros(count), rewards.cumsum(0)])
    apart = np.abs(choices.places[:, None] - choices.places)
    longest_pan = max(FASTEST / RATE, 1.5 * apart[0, min(1, count - 1)])  # it can always reach the next place
    pan_costs = np.where(apart <= longest_pan, TRAVEL_COST * apart + PAN_COST, np.inf)
    too_near = np.where(apart >= np.clip(apart.max(), SHORTEST_JUMP / 2, SHORTEST_JUMP), 0, np.inf)

    # For each step and place: the best total when at rest there, and when panning through it.
    resting, panning = np.full((2, steps, count), -np.inf)
    rested_from, panned_from = np.full((2, steps, count), _RESTED, np.int16)
    resting[0], panning[0] = rewards[0], rewards[0] - START_COST
    for step in range(1, steps):
        resting[step] = np.maximum(resting[step - 1], panning[step - 1]) + rewards[step]
        rested_from[step, panning[step - 1] > resting[step - 1]] = _STOPPED
        options = np.maximum(panning[step - 1], resting[step - 1] - START_COST) - pan_costs
        panned_from[step] = options.argmax(1)
        panning[step] = options[each_place, panned_from[step]] + rewards[step]
        landing = step + 1 - hold_steps  # of a jump whose hold ends with this step
        if landing - hold_steps >= jump_steps.start and step < jump_steps.stop:
            at_both_ends = np.maximum(choices.attention[landing, :, None] + choices.attention[landing] - 1, 0)
            options = resting[landing - 1] - too_near - SAME_SUBJECT_COST * at_both_ends
            origins = options.argmax(1)
            jumped = options[each_place, origins] - choices.jump_costs[landing]
            landed = jumped + rewards_before[step + 1] - rewards_before[landing]
            better = landed > resting[step]
            resting[step, better], rested_from[step, better] = landed[better], origins[better]

    # Trace the best path back from the last step.
    path, jumps = np.zeros(steps, int), np.zeros(steps, bool)
    step, is_panning = steps - 1, panning[-1].max() > resting[-1].max()
    place = int((panning if is_panning else resting)[-1].argmax())
    while step > 0:
        path[step], origin = place, int(rested_from[step, place])
        if is_panning:
            place, step = int(panned_from[step, place]), step - 1
            is_panning = panning[step, place] > resting[step, place] - START_COST
        elif origin in (_RESTED, _STOPPED):
            step, is_panning = step - 1, origin == _STOPPED
        else:
            landing = step + 1 - hold_steps
            path[landing:step], jumps[landing] = place, True
            place, step = origin, landing - 1
    path[0] = place
    return path, jumps


def plan_between(choices: Choices, jumps: np.ndarray) -> np.ndarray:
    """As `plan`'s first result, for a window that jumps where another axis has it jump, and nowhere else."""
    parts = [
        Choices(choices.places, choices.attention[steps], choices.rewards[steps], choices.jump_costs[steps])
        for steps in _between(jumps)
    ]
    return np.concatenate([plan(part, 0, range(0))[0] for part in parts])


def eased(places: np.ndarray, jumps: np.ndarray, times: np.ndarray) -> np.ndarray:
    """From a place at each step to those at `times`, in seconds from the first step, with pans eased in and out."""
    reach = round(EASING * RATE)
    kernel = np.hanning(2 * reach + 3)[1:-1]
    positions, frame_steps = np.empty(len(times)), step_of(times)
    for steps in _between(jumps):
        # Continued in a straight line, so that a shot which opens or closes on a pan keeps up with its subject.
        extended = np.pad(places[steps], reach, "reflect", reflect_type="odd")
        smooth = np.convolve(extended, kernel / kernel.sum(), "valid")
        frames = slice(*np.searchsorted(frame_steps, (steps.start, steps.stop)))
        positions[frames] = np.interp(times[frames] * RATE - 0.5, np.arange(steps.start, steps.stop), smooth)
    return positions


def _between(jumps: np.ndarray) -> list[slice]:
    return [slice(first, end) for first, end in pairwise([0, *np.flatnonzero(jumps), len(jumps)])]


def step_of(times: np.ndarray) -> np.ndarray:
    """From seconds since a shot's start."""
    return (times * RATE + _TINY).astype(int)
