"""Choosing fonts for a text, among the machine's own and the one that Matplotlib ships."""

import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from avsal.core.errors import AvsalError
from avsal.core.tables import quoted

_FAMILY_NAME = 1  # in a font's table of names; libass knows a font by this one, and FreeType by another
_MICROSOFT = 3  # the platform whose names libass reads
_LETTERS_NAMED = 5  # in a message


@dataclass(frozen=True)
class Font:
    path: Path
    family: str
    line_height: float  # in ems; libass sizes a font by it
    letters: frozenset[str]  # those of the text that it has
    plainness: tuple[int, ...]  # the greater, the more it is like the usual font


def visible_letters(text: str) -> set[str]:
    """Those that need a glyph: not spaces, joiners, marks of direction or selectors of a variant."""
    return {
        letter
        for letter in set(text)
        if unicodedata.category(letter) not in ("Cc", "Cf", "Zs", "Zl", "Zp")
        and "VARIATION SELECTOR" not in unicodedata.name(letter, "")
    }


def choose_fonts(texts: Iterable[str], name: str) -> list[Font]:
    """A few that have every letter between them, the usual one first. `name` is the text's file, for messages."""
    import matplotlib

    words = [visible_letters(word) for word in {word for text in texts for word in text.split()}]
    letters = set().union(*words)
    fonts = list(_fonts_in(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans-Bold.ttf"), letters))
    # Letters join only within one font, so a word that the usual font has in part is sought whole in another.
    wanted = set().union(*(word for word in words if not word <= fonts[0].letters))
    installed = [font for path in (installed_fonts() if wanted else ()) for font in _fonts_in(path, letters)]
    while missing := wanted - fonts[0].letters:
        useful = [font for font in installed if font.letters & missing]
        if not useful:
            shown = quoted("".join(sorted(missing)[:_LETTERS_NAMED]))
            raise AvsalError(f"{name}: no font on this machine has {shown}; install one that does, or take them out")
        fonts.append(
            max(useful, key=lambda font: (len(font.letters & missing), len(font.letters & wanted), font.plainness))
        )
        wanted -= fonts[-1].letters
    return fonts


def installed_fonts() -> list[Path]:
    """Sought afresh: Matplotlib's own list would lack one that the user has just been told to install."""
    from matplotlib.font_manager import findSystemFonts

    return sorted(map(Path, findSystemFonts()))


def _fonts_in(path: Path, letters: set[str]) -> Iterator[Font]:
    """The first font of a file, if libass can draw it in one colour."""
    from matplotlib.ft2font import FaceFlags, FT2Font, StyleFlags

    with suppress(OSError, RuntimeError, ValueError):  # a damaged or foreign file among the machine's fonts
        face = FT2Font(str(path))
        names = [
            text
            for (platform, _, _, kind), text in face.get_sfnt().items()
            if (platform, kind) == (_MICROSOFT, _FAMILY_NAME)
        ]
        # A font of last resort has a placeholder for every letter.
        if (
            not names
            or not face.scalable
            or FaceFlags.COLOR in face.face_flags
            or "lastresort" in face.postscript_name.lower()
        ):
            return
        family = names[0].decode("utf-16-be")
        is_upright, is_bold = StyleFlags.ITALIC not in face.style_flags, StyleFlags.BOLD in face.style_flags
        yield Font(
            path=path,
            family=family,
            line_height=(face.ascender - face.descender) / face.units_per_EM,
            letters=frozenset(letter for letter in letters if face.get_char_index(ord(letter))),
            plainness=(is_upright, "Sans" in family, "Mono" not in family, is_bold, -len(family)),
        )
