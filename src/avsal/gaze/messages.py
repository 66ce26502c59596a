"""What an experiment's messages say: which file they name, and whether it starts or stops."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from avsal.gaze.names import MEDIA, folded, is_image
from avsal.gaze.recording import Message


def _word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_STARTS = _word_set("start starts started starting begin begins onset on play plays playing show shown showing display")
_STOPS = _word_set("stop stops stopped end ends ended offset off finish finished done")
_VIDEOS = _word_set("video vid movie film clip media stimulus stim playback file")
_STILLS = _word_set("image img picture pic photo media stimulus stim file")
_NOT_PICTURES = _word_set("sound audio tone beep recording calibration")
_KNOWN = _STARTS | _STOPS | _VIDEOS | _STILLS
_ANY_FILE = re.compile(rf"(?:{MEDIA})(?![^\W_])", re.I)


@dataclass(frozen=True)
class Mention:
    """A message that names a stimulus."""

    message: Message
    other_words: frozenset[str]

    @property
    def says_start(self) -> bool:
        return bool(self.other_words & _STARTS) and not self.other_words & _NOT_PICTURES

    @property
    def is_bare(self) -> bool:
        """The name alone, as SMI writes it, or with a word such as "video"."""
        return self.other_words <= _VIDEOS | _STILLS


def words(text: str) -> list[str]:
    """In lower case; VideoStart and VIDEO_START are two each."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return re.findall(r"[^\W_]+", folded(spaced))


def is_common_word(name: str) -> bool:
    """Whether a name, such as "video", is one that messages use in any case."""
    return set(words(name)) <= _KNOWN


def mentions(messages: Iterable[Message], key: str) -> list[Mention]:
    """The messages that name the stimulus of this `stimulus_key`, other than those that stop it."""
    verbs = "|".join(_STARTS | _STOPS)
    before = rf"""(?:^|[\s:=,;"'(]|(?P<verb>{verbs})[_-])(?:[a-z]:\\.*\\|\S*[/\\])?"""
    after = rf"""(?=$|[\s:,;"')]|[_-](?:{verbs})\b)"""
    pattern = re.compile(rf"{before}{re.escape(key)}(?P<ending>{MEDIA})?{after}", re.I)
    found = []
    for message in messages:
        if key in folded(message.text) and (matches := list(pattern.finditer(message.text))):
            name = matches[-1]
            rest = f"{message.text[: name.start()]}{name['verb'] or ''} {message.text[name.end() :]}"
            other_words = frozenset(words(rest))
            if not other_words & _STOPS and (name["ending"] or other_words <= _KNOWN):
                found.append(Mention(message, other_words))
    # "start my clip.mp4" is about another file if there is a "start clip.mp4".
    return [mention for mention in found if mention.other_words <= _KNOWN] or found


def holding(messages: Sequence[Message], text: str) -> list[Message]:
    """The messages that are this text, or failing those, that hold it."""
    text = folded(text)
    partial = [message for message in messages if text in folded(message.text)]
    return [message for message in partial if folded(message.text) == text] or partial


def announces(message: Message, name: str) -> bool:
    """Whether a message says no more than that a stimulus of this file's kind starts, as VIDEO_START does."""
    said = {word for word in words(message.text) if not word.isdecimal()}
    kinds = _STILLS if is_image(name) else _VIDEOS
    return bool(said & _STARTS and said & kinds) and said <= _STARTS | kinds


def says_start(message: Message) -> bool:
    """Whether a message says that something starts, other than a sound or the recording."""
    said = set(words(message.text))
    return bool(said & _STARTS) and not said & (_NOT_PICTURES | _STOPS)


def names_file(message: Message) -> bool:
    return bool(_ANY_FILE.search(message.text))


def starts_file(message: Message) -> bool:
    """Whether a message starts some video or picture: by saying so, or by being nothing but its name."""
    if not (ending := _ANY_FILE.search(message.text)):
        return False
    said = set(words(message.text))
    is_name = ending.end() == len(message.text) and not said & _STOPS and not re.search("load|prep", message.text, re.I)
    return is_name or says_start(message)


def end_of(opener: Message, messages: Iterable[Message], name: str) -> float:
    """When the stimulus `name` that `opener` started was stopped, or the next one started; infinity if never."""
    opening = words(opener.text)
    expected = {*opening, *words(name), *(_STILLS if is_image(name) else _VIDEOS), "trial"} - _STOPS
    for message in messages:
        if message.time <= opener.time:
            continue
        said = words(message.text)
        news = {word for word in words(_ANY_FILE.sub("", message.text)) if not word.isdecimal()} - expected
        stops = bool(news) and news <= _STOPS
        # The next trial's message differs from this one in a name or a number at most.
        repeats = len(said) == len(opening) and sum(a != b for a, b in zip(said, opening, strict=True)) <= 1
        starts_next = said == opening or (repeats and said[:1] == opening[:1] and says_start(message))
        if stops or starts_next or starts_file(message):
            return message.time
    return math.inf
