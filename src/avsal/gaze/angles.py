"""Sizes on the picture, given in pixels or in degrees of visual angle."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.gaze.points import Gaze

LengthLike = float | str  # video pixels, or text with a unit: "30px" or "1.5deg"

# With no screen to go by, our defaults take the video's long side to span this many degrees, as is usual at a desk.
USUAL_SPAN = 40
_LENGTH = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:(px|pixels?)|(°|deg|degrees?))?\s*", re.I)
_CENTIMETRES = (3, 3000)  # from a watch to a cinema
_WIDTH_OVER_DISTANCE = (0.1, 4)  # beyond which the two are taken to be in different units


@dataclass(frozen=True)
class Length:
    """A size that becomes pixels once the video is known."""

    amount: float
    in_degrees: bool

    def __str__(self) -> str:
        return f"{self.amount:g}{'deg' if self.in_degrees else 'px'}"

    def pixels(self, pixels_per_degree: float) -> float:
        return self.amount * pixels_per_degree if self.in_degrees else self.amount


USUAL_BLUR = Length(1, in_degrees=True)  # sigma of a gaze density: about the fovea's radius


@dataclass(frozen=True)
class Screen:
    """The screen's width, and its distance from the eyes, in centimetres. Both are known, or neither."""

    width: float | None = None
    distance: float | None = None

    def __post_init__(self) -> None:
        if (self.width is None) != (self.distance is None):
            raise AvsalError("degrees need both --screen-width and --distance; give the two, in centimetres")
        if self.width is None or self.distance is None:
            return
        least, most = _CENTIMETRES
        narrowest, widest = _WIDTH_OVER_DISTANCE
        is_in_range = least <= self.width <= most and least <= self.distance <= most
        if not (is_in_range and narrowest <= self.width / self.distance <= widest):
            raise AvsalError(
                f"a screen cannot be {self.width:g} cm wide and {self.distance:g} cm away; "
                "give --screen-width and --distance in centimetres"
            )

    @property
    def is_known(self) -> bool:
        return self.width is not None

    def length(self, option: str, given: LengthLike, *, may_be_zero: bool = False) -> Length:
        """Check what the user gave for an option."""
        found = _LENGTH.fullmatch(given if isinstance(given, str) else f"{given:f}")
        if not found or not (float(found[1]) or may_be_zero):
            raise AvsalError(f"{option} cannot be {given}; give a size over 0, such as 1deg or 30px")
        amount, in_pixels, in_degrees = float(found[1]), found[2], found[3]
        if amount and in_degrees and not self.is_known:
            raise AvsalError(f"{option} {given} is in degrees; give --screen-width and --distance, in centimetres")
        if amount and self.is_known and not (in_pixels or in_degrees):
            raise AvsalError(f"{option} {given} may be degrees or pixels; write {amount:g}deg or {amount:g}px")
        return Length(amount, bool(in_degrees))

    def pixels_per_degree(self, gaze: Gaze, size: Sequence[float], context: Context) -> float:
        """Video pixels in one degree at the screen's centre. `size` is the video's width and height.

        Screen pixels are taken to be square. Trials that showed the video at different sizes give their median.
        """
        if self.width is None or self.distance is None:
            return max(size) / USUAL_SPAN
        spans = sorted(trial.screen_span for trial in gaze.trials if trial.screen_span)
        if not spans:
            context.notify(
                "the gaze does not say where the video was on the screen, "
                "so --screen-width is taken for the width of the video as it was shown"
            )
        pixels_per_centimetre = (spans[len(spans) // 2] if spans else size[0]) / self.width
        return pixels_per_centimetre * 2 * self.distance * math.tan(math.radians(0.5))
