"""What pages say of each model and cue, in words for someone who has never heard of either."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from avsal.models import MODELS, Model, model_class


@dataclass(frozen=True)
class CueWords:
    """A cue's name on the page, and a line that says what it is.

    Attributes:
        when_empty: why the layer shows nothing at some moment.
        hears: what in the sound drives the cue, if anything does.
        needs_sound: whether it is empty for want of sound; some cues go by the picture then.
    """

    label: str
    line: str
    when_empty: str = "It finds nothing here, or too little to see."
    hears: Literal["speech", "any sound"] | None = None
    needs_sound: bool = False


@dataclass(frozen=True)
class ModelWords:
    line: str
    cues: Mapping[str, CueWords] = field(default_factory=dict)

    def cue(self, name: str) -> CueWords:
        label = name.replace("_", " ")
        return self.cues.get(name) or CueWords(label[:1].upper() + label[1:], "One of the maps that this model joins.")


_NO_SPEAKER = "No one on screen is found to be speaking, or not clearly."
_NO_SOURCE = "Nothing in the picture is found to move in time with the sound."
_CENTRE = CueWords("Centre", "The habit of looking at the middle of the screen.")

SHIPPED = {
    "full": ModelWords(
        "avsal's own model. It watches and listens, and was fitted to real viewers.",
        {
            "scene": CueWords("Scene", "What would draw the eye in a photograph.", "Other cues outweigh the scene."),
            "motion": CueWords("Motion", "What moves against its surroundings.", "Nothing stands out by moving."),
            "source": CueWords(
                "Sound source", "A thing that moves in time with the sound.", _NO_SOURCE, "any sound", True
            ),
            "center": CueWords(
                "Centre", "The middle of the screen, most of all after a cut.", "Other cues outweigh the centre."
            ),
            "faces": CueWords("Faces", "Every face, speaking or not.", "No face is found, or none that draws the eye."),
            "speaker": CueWords("Speaker", "The extra pull of whoever seems to speak.", _NO_SPEAKER, "speech"),
        },
    ),
    "deep": ModelWords("A neural network that looks at single frames. It does not listen."),
    "conversation": ModelWords(
        "Made for people talking: it favours faces, and the speaker most (Coutrot and Guyader 2014).",
        {
            "center": _CENTRE,
            "low_level": CueWords(
                "Contrast and motion", "Edges, contrast and movement, whatever they belong to.", "The picture is blank."
            ),
            "mute_faces": CueWords("Silent faces", "Each face that is not speaking.", "No silent face is found."),
            "talking_faces": CueWords("Talking face", "The face that is speaking.", _NO_SPEAKER, "speech", True),
        },
    ),
    "mms": ModelWords(
        "Made for things that move and make a sound. It knows nothing of faces (Min et al. 2020).",
        {
            "spatial": CueWords("Detail", "Where the picture differs from its surroundings.", "The picture is plain."),
            "temporal": CueWords("Change", "Where the picture changes from moment to moment.", "The picture is still."),
            "audio": CueWords(
                "Sound source",
                "The regions whose movement best matches the sound.",
                "The shot is too short, still or quiet to match movement with sound.",
                "any sound",
                True,
            ),
        },
    ),
    "center": ModelWords("Always the middle of the screen: the baseline that a useful model beats."),
}
OTHER_MODEL = ModelWords("A model supplied by whoever made this page.")


def words_for(model: Model) -> ModelWords:
    """By the model's class, since a user may give any name to any model."""
    return next((SHIPPED[name] for name in MODELS if type(model) is model_class(name)), OTHER_MODEL)
