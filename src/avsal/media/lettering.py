"""Drawing captions: libass shapes and wraps each one once, and it is then laid over frames of any depth and range."""

import math
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorTrc

from avsal.core.errors import AvsalError
from avsal.media.colours import NEUTRAL_CHROMA
from avsal.media.fonts import Font, visible_letters
from avsal.media.geometry import Shape
from avsal.media.planes import SUBSAMPLING, Planes, even

TYPE_SIZE = 0.055  # of the output's shorter side, for an em
OUTLINE = 0.1  # ems
LINE_WIDTH = 0.8  # of the output; phone apps have buttons at the side
TALLEST = 0.35  # of the output
LINE_LETTERS, MOST_LINES = 23, 5  # about so many fill a line; a caption of more lines is set smaller
LONGEST_WORD = 24  # letters; a longer one, as in a script without spaces, may be broken anywhere
# Of the signal, for graphics: ITU-R BT.2408.
HDR_WHITE: dict[int, float] = {ColorTrc.SMPTE2084: 0.58, ColorTrc.ARIB_STD_B67: 0.75}
_ESCAPES = str.maketrans({"{": r"\{", "}": r"\}", "\\": "\\\N{WORD JOINER}", "\n": r"\N"})
_VIRAMA = 9  # the combining class of the marks that join consonants in Indic scripts
# White letters in a red outline, so that one picture tells both apart. An encoding of -1 lays out each line whole,
# in the direction of its own script.
_SCRIPT = """[Script Info]
ScriptType: v4.00+
PlayResX: {width}
PlayResY: {height}
ScaledBorderAndShadow: yes
Kerning: yes
YCbCr Matrix: None

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, OutlineColour, Bold, BorderStyle, Outline, Alignment, MarginL, \
MarginR, Encoding
Style: Default,DejaVu Sans,20,&H00FFFFFF,&H000000FF,-1,1,{outline:.2f},5,{margin},{margin},-1

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
"""


class Caption(NamedTuple):
    """How much of each pixel is covered, from 0 to 1. Both are (height, width), which are even."""

    letters: np.ndarray
    outlined: np.ndarray  # by the letters or their outline

    @property
    def size(self) -> np.ndarray:
        return np.array(self.letters.shape[::-1])


class Lettering:
    """Draws any of `texts` for an output of `shape`. `name` is their file, for messages."""

    def __init__(self, texts: Sequence[str], fonts: list[Font], shape: Shape, name: str) -> None:
        self._numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
        self._shape, self._name = shape, name
        height, width = shape
        # There is room on all sides for what cannot be wrapped. It is scaled down afterwards, and never cut.
        self._canvas = np.zeros((height, 2 * width, 3), np.uint8)
        em, margin = TYPE_SIZE * min(shape), round(width - LINE_WIDTH * width / 2)
        header = _SCRIPT.format(width=2 * width, height=height, outline=OUTLINE * em, margin=margin)
        events = [
            f"Dialogue: 0,{_clock(number)},{_clock(number + 1)},Default,,0,0,0,,{_as_ass(text, fonts, em)}\n"
            for text, number in self._numbers.items()
        ]
        self._graph = _subtitle_graph(header + "".join(events), fonts, self._canvas.shape[:2])

    def draw(self, text: str) -> Caption:
        frame = av.VideoFrame.from_ndarray(self._canvas.copy(), "rgb24")
        frame.pts, frame.time_base = 2 * self._numbers[text] + 1, Fraction(1, 2)
        self._graph.vpush(frame)
        drawn: np.ndarray = self._graph.vpull().to_ndarray()
        left, top, width, height = cv2.boundingRect(cv2.extractChannel(drawn, 0))
        if not width:
            raise AvsalError(
                f"{self._name}: no font here could draw one of its captions; install another for its script"
            )
        ink = np.pad(drawn[top : top + height, left : left + width], ((0, height % 2), (0, width % 2), (0, 0)))
        room = (LINE_WIDTH + 2 * OUTLINE * TYPE_SIZE) * self._shape[1], TALLEST * self._shape[0]
        if (scale := min(room[0] / width, room[1] / height)) < 1:
            ink = cv2.resize(ink, (even(scale * width), even(scale * height)), interpolation=cv2.INTER_AREA)
        covered = ink / np.float32(255)
        return Caption(letters=covered[..., 1], outlined=covered[..., 0])


def with_caption(planes: Planes, caption: Caption, corner: np.ndarray) -> Planes:
    """White in a black outline. `corner` is the x and y of its top left, which are even."""
    colours, arrays = planes.colours, []
    black, full_white = colours.black, colours.from_rgb(np.full(3, 255.0))[0]
    white = black + (full_white - black) * HDR_WHITE.get(colours.transfer, 1)
    for index, (plane, step) in enumerate(zip(planes.arrays, SUBSAMPLING, strict=True)):
        (left, top), (width, height) = corner // step, caption.size // step
        if index == 0:
            covered = caption.outlined
            paint = black * covered + (white - black) * caption.letters
        else:
            covered = cv2.resize(caption.outlined, (width, height), interpolation=cv2.INTER_AREA)
            paint = NEUTRAL_CHROMA * covered
        levels = 1 if plane.dtype == np.uint8 else 4  # of 10 bits for each of 8
        arrays.append(plane.copy())
        under = arrays[-1][top : top + height, left : left + width]
        under[:] = (under * (1 - covered) + levels * paint).round().clip(0, 256 * levels - 1)
    return replace(planes, arrays=arrays)


def _subtitle_graph(script: str, fonts: list[Font], shape: Shape) -> av.filter.Graph:
    """A filter that draws the script over RGB frames, which are timed in half seconds."""
    graph = av.filter.Graph()
    graph.threads = 1
    with tempfile.TemporaryDirectory(prefix="avsal-") as folder:  # libass reads its files at once
        script_file, fonts_folder = Path(folder, "captions.ass"), Path(folder, "fonts")
        script_file.write_text(script, "utf-8")
        fonts_folder.mkdir()
        for number, font in enumerate(fonts):
            shutil.copyfile(font.path, fonts_folder / f"{number}{font.path.suffix}")
        graph.link_nodes(
            graph.add_buffer(width=shape[1], height=shape[0], format=av.VideoFormat("rgb24"), time_base=Fraction(1, 2)),
            # As separate options, paths are not parsed, whatever colons and backslashes they hold.
            graph.add("subtitles", filename=f"file:{script_file}", fontsdir=str(fonts_folder), wrap_unicode="1"),
            graph.add("buffersink"),
        ).configure()
    return graph


def _clock(seconds: int) -> str:
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}.00"


def _as_ass(text: str, fonts: list[Font], em: float) -> str:
    """With all that ASS would obey escaped, and each word's font named, since libass may know of no others."""
    lines = sum(math.ceil(len(line) / LINE_LETTERS) for line in text.split("\n"))
    em *= min(1, math.sqrt(MOST_LINES / lines))
    font, pieces = fonts[0], []
    for word in re.split(r"(\s+)", text):
        needed = visible_letters(word)
        whole = next((one for one in fonts if needed <= one.letters), None) if needed else font
        for letter in _breakable(word):
            if whole or (visible_letters(letter) and letter not in font.letters):
                font = whole or next(one for one in fonts if letter in one.letters)
            pieces.append((font, letter))
    return "".join(
        rf"{{\fn{font.family}\fs{em * font.line_height:.2f}}}"
        + "".join(letter for _, letter in run).translate(_ESCAPES)
        for font, run in groupby(pieces, lambda piece: piece[0])
    )


def _breakable(word: str) -> Iterator[str]:
    """Its letters. A long word gets places where it may be broken; Chinese and Japanese have their own."""
    for before, letter in zip(" " + word, word, strict=False):
        is_between_clusters = letter.isalpha() and not before.isspace() and unicodedata.combining(before) != _VIRAMA
        if (
            len(word) > LONGEST_WORD
            and (is_between_clusters or letter.isdigit())
            and unicodedata.east_asian_width(letter) != "W"
        ):
            yield "\N{ZERO WIDTH SPACE}"
        yield letter
