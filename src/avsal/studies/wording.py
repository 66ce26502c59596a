"""Numbers, names and lists as they stand in a sentence."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from avsal.experiments.statistics import ALPHA

MINUS, NO_BREAK = "\N{MINUS SIGN}", "\N{NO-BREAK SPACE}"
NO_VALUE = "\N{EN DASH}"
_MOST_DECIMALS = 6  # of a p
_SPARE_DECIMALS = 2


class Unit(NamedTuple):
    """How a measure's values are shown. A value of a table is multiplied by `scale` first."""

    name: str  # for an axis or a table
    decimals: int
    suffix: str = ""
    difference_suffix: str = ""
    scale: float = 1
    more: str = "higher"
    less: str = "lower"

    def number(self, value: float) -> str:
        """A small value gets more decimals, so that a real difference does not read as 0."""
        shown, choices = value * self.scale, range(self.decimals, self.decimals + _SPARE_DECIMALS + 1)
        return number(shown, next((decimals for decimals in choices if round(shown, decimals)), self.decimals))

    def amount(self, value: float) -> str:
        return self.number(value) + self.suffix

    @property
    def brief(self) -> Unit:
        """For a table, or for a sentence that has already said “percentage points”."""
        return self._replace(difference_suffix=self.difference_suffix.replace("percentage ", ""))

    def size(self, difference: float) -> str:
        return self.number(abs(difference)) + self.difference_suffix

    def change(self, difference: float) -> str:
        """Such as "0.12 s shorter"."""
        return f"{self.size(difference)} {self.less if difference < 0 else self.more}"


def number(value: float, decimals: int = 2) -> str:
    return NO_VALUE if math.isnan(value) else f"{value:z.{decimals}f}".replace("-", MINUS)


def p_value(p: float) -> str:
    """With as many decimals as keep it from reading 0, or from crossing `ALPHA`."""
    for decimals in range(2 if p >= 0.1 else 3, _MOST_DECIMALS + 1):
        rounded = round(p, decimals)
        if rounded > 0 and (rounded < ALPHA) == (p < ALPHA):
            break
    return number(p, decimals)


def seconds(value: float) -> str:
    return f"{value:g}{NO_BREAK}s".replace("-", MINUS)


def percent(share: float) -> str:
    """A whole number, but 0% and 100% only if they are exact."""
    if 0 < share < 0.005:
        return "under 1%"
    if 0.995 <= share < 1:
        return "over 99%"
    return f"{share:.0%}"


def named(name: object) -> str:
    """A user's name for something, set off from our own words."""
    return f"“{name}”"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the names within as they are."""
    return text[:1].upper() + text[1:]
