"""Linking a film's clips, so that those under analysis side by side can hand things on and never deadlock."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from typing import TypeVar

from avsal.core.carry import Carry
from avsal.core.handover import Handover
from avsal.media.clip import Clip

Result = TypeVar("Result")
_HAS_A_CORE = "has a core"


class Relay:
    """Links each of a film's clips to the one before it."""

    def __init__(self) -> None:
        self._latest: Handover | None = None
        self._carry = Carry()

    def link(self, clip: Clip) -> None:
        """Call it on each clip in order. Their analyses must start in that order too, each through `run`."""
        clip.from_clip_before, clip.to_clip_after = self._latest, Handover()
        self._latest = clip.to_clip_after
        clip.carry, self._carry = self._carry, self._carry.for_next_clip()

    @staticmethod
    def run(analysis: Callable[[Clip], Result], clip: Clip, core: AbstractContextManager[object]) -> Result:
        """Analyse a linked clip while holding `core`.

        Clips take cores in order, or those that wait could hold them all while the one that they wait for has none.
        """
        assert clip.to_clip_after
        with closing(clip.to_clip_after), closing(clip.carry.own):
            if clip.from_clip_before:
                clip.from_clip_before.get(_HAS_A_CORE)
            with core:
                clip.to_clip_after.put(_HAS_A_CORE, True)
                return analysis(clip)
