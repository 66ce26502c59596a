"""Fit the two values that the conversation model's paper leaves open, by NSS, holding out one video at a time."""

import corpus

from avsal.core.library_threads import single_threaded_libraries
from avsal.models.conversation import Conversation

OVAL_SIZES, VOICE_PADDINGS = (0.7, 0.8, 0.9, 1.0, 1.2), (0.05, 0.1, 0.15, 0.2, 0.25)


def main() -> None:
    films = list(corpus.films(corpus.data_folder(__doc__), "conversation"))
    trials = []
    for values in corpus.candidates({"oval_size": OVAL_SIZES, "voice_padding": VOICE_PADDINGS}):
        trials.append((values, {film.key: corpus.nss(film, Conversation(**values).maps) for film in films}))
    corpus.write_best("conversation", trials, [{film.key} for film in films])


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
