"""A picture of a film's people, to see who has which number."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from avsal.vision.portraits import PORTRAIT_SHAPE

MOST_PEOPLE = 400  # or a long film's extras would make a picture too tall to open
MOST_PORTRAITS = 5  # of each person
SHEET_WIDTH, GAP, CAPTION = 1524, 14, 44  # pixels; three full cards fit in a row
PAPER, INK, FAINT_INK = (255, 255, 255), (20, 20, 20), (110, 110, 110)


class Portrait(NamedTuple):
    """Of one track in one clip."""

    person: int | str
    seconds: float  # in view
    rgb: np.ndarray  # uint8 (*PORTRAIT_SHAPE, 3)


def draw_sheet(portraits: Iterable[Portrait]) -> bytes:
    """A PNG with a card for each person, those longest in view first. It shows their longest tracks."""
    seconds: dict[int | str, float] = defaultdict(float)
    kept: dict[int | str, list[tuple[float, bytes]]] = defaultdict(list)
    for portrait in portraits:
        seconds[portrait.person] += portrait.seconds
        packed = cv2.imencode(".jpg", cv2.cvtColor(portrait.rgb, cv2.COLOR_RGB2BGR))[1].tobytes()  # a tenth the size
        longest = sorted([*kept[portrait.person], (portrait.seconds, packed)], reverse=True)
        kept[portrait.person] = longest[:MOST_PORTRAITS]
    people = sorted(seconds, key=lambda person: -seconds[person])
    cards = (_card(person, seconds[person], [packed for _, packed in kept[person]]) for person in people[:MOST_PEOPLE])
    sheet = _in_rows(cards)
    if left_out := people[MOST_PEOPLE:]:
        sheet = cv2.copyMakeBorder(sheet, 0, CAPTION, 0, 0, cv2.BORDER_CONSTANT, value=PAPER)
        note = f"and {len(left_out)} more, each in view for at most {seconds[left_out[0]]:.1f} s"
        cv2.putText(sheet, note, (GAP, len(sheet) - GAP), cv2.FONT_HERSHEY_SIMPLEX, 0.7, INK, 1, cv2.LINE_AA)
    return cv2.imencode(".png", sheet)[1].tobytes()


def _card(person: int | str, seconds: float, portraits: list[bytes]) -> np.ndarray:
    decoded = (cv2.imdecode(np.frombuffer(packed, np.uint8), cv2.IMREAD_COLOR) for packed in portraits)
    strip = np.hstack([np.asarray(bgr) for bgr in decoded])
    (title_width, _), _ = cv2.getTextSize(str(person), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 2)
    room_for_title = max(title_width - strip.shape[1], 0)
    card = cv2.copyMakeBorder(strip, CAPTION, 0, 0, room_for_title, cv2.BORDER_CONSTANT, value=PAPER)
    cv2.putText(card, str(person), (0, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.7, INK, 2, cv2.LINE_AA)
    cv2.putText(card, f"{seconds:.1f} s", (0, 38), cv2.FONT_HERSHEY_SIMPLEX, 0.45, FAINT_INK, 1, cv2.LINE_AA)
    return card[:, : SHEET_WIDTH - 2 * GAP]


def _in_rows(cards: Iterable[np.ndarray]) -> np.ndarray:
    blank_row = np.full((CAPTION + PORTRAIT_SHAPE[0] + GAP, SHEET_WIDTH, 3), PAPER, np.uint8)
    rows, left = [blank_row.copy()], GAP
    for card in cards:
        height, width = card.shape[:2]
        if left + width + GAP > SHEET_WIDTH:
            rows.append(blank_row.copy())
            left = GAP
        rows[-1][GAP // 2 : GAP // 2 + height, left : left + width] = card
        left += width + GAP
    return np.vstack(rows)
