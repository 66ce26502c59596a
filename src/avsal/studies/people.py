"""The people whom the user has named, known before any video is analysed."""

from collections.abc import Sequence
from contextlib import suppress

from avsal.core.errors import AvsalError
from avsal.core.tables import label_key
from avsal.experiments.cases import Case
from avsal.media.people_table import as_label
from avsal.media.source import Source, open_source


def named_people(cases: Sequence[Case]) -> list[str]:
    """In the order of their tables. Ann in one video and ann in another are one."""
    people: list[str] = []
    for case in cases:
        if isinstance(case.video, Source) or case.options.keys() & {"people", "faces"}:
            with suppress(AvsalError):  # the video's own job tells its faults
                known = set(map(label_key, people))
                names = _names_in(open_source(case.video, **case.options))
                people += [name for name in names if label_key(name) not in known]
    return people


def _names_in(source: Source) -> list[str]:
    names = source.people.names if source.people else {}
    people = list(names)
    if source.faces:
        people = [as_label(source.faces.people.get(face, face)) for face in source.faces.names]
    labels = dict.fromkeys(names.get(person, person) for person in people)
    return [label for label in labels if isinstance(label, str)]
