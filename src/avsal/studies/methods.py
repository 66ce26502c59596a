"""A study's methods, as paragraphs for a paper. They describe only what the page reports."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from avsal.experiments.statistics import ALPHA, CLUSTER_ROUNDS, ROUNDS
from avsal.gaze.angles import USUAL_SPAN, Length
from avsal.studies import faces, fixations, pupil, visits
from avsal.studies.comparisons import EVERYONE
from avsal.studies.design import CUT, TURN
from avsal.studies.glossary import Measure, model_labels, period_limits, period_words
from avsal.studies.model_outputs import face_model
from avsal.studies.summary import Summary
from avsal.studies.trials import KEYS
from avsal.studies.wording import counted, listed, named, seconds
from avsal.version import __version__

# By how the methods cite them.
_WORKS = {
    "Coutrot & Guyader, 2014": (
        "Coutrot, A., & Guyader, N. (2014). An audiovisual attention model for natural conversation scenes. "
        "IEEE International Conference on Image Processing."
    ),
    "Maris & Oostenveld, 2007": (
        "Maris, E., & Oostenveld, R. (2007). Nonparametric statistical testing of EEG- and MEG-data. "
        "Journal of Neuroscience Methods, 164(1)."
    ),
    "Min et al., 2020": (
        "Min, X., Zhai, G., Zhou, J., Zhang, X.-P., Yang, X., & Guan, X. (2020). A multimodal saliency model for "
        "videos with high audio-visual correspondence. IEEE Transactions on Image Processing, 29."
    ),
    "Salvucci & Goldberg, 2000": (
        "Salvucci, D. D., & Goldberg, J. H. (2000). Identifying fixations and saccades in eye-tracking protocols. "
        "Symposium on Eye Tracking Research and Applications."
    ),
    "Westfall & Young, 1993": "Westfall, P. H., & Young, S. S. (1993). Resampling-Based Multiple Testing. Wiley.",
}
_PAPERS_OF_MODELS = {"conversation": "Coutrot & Guyader, 2014", "mms": "Min et al., 2020"}
_OF_FIXATIONS = {"fixations", "fixation_duration", "fixating"}


class Methods(NamedTuple):
    paragraphs: list[str]
    references: list[str]


def write_methods(study: Summary, measures: Sequence[Measure]) -> Methods:
    """`measures` are those that the page reports."""
    parts = _data(study, measures), _regions(study, measures), _other_measures(study, measures), _tests(study)
    paragraphs = [text for sentences in (*parts, _courses(study)) if (text := " ".join(sentences))]
    cited = [work for citation, work in _WORKS.items() if any(citation in text for text in paragraphs)]
    return Methods(paragraphs, [f"The avsal authors. avsal, version {__version__} (software).", *cited])


def _data(study: Summary, measures: Sequence[Measure]) -> Iterator[str]:
    settings, trials, groups = study.plan.settings, study.observers, study.plan.design.groups
    participants, videos = counted(trials["observer"].nunique(), "participant"), counted(len(study.videos), "video")
    amount = f"{participants} on {videos} ({counted(len(trials), 'trial')})"
    yield f"Gaze from {amount} was analysed with avsal {__version__}."
    if settings.screen.is_known:
        yield f"The screen was {settings.screen.width:g} cm wide and {settings.screen.distance:g} cm from the eyes."
    if groups and groups.shifts:
        yield "To correct drift, participants' gaze positions were shifted by fixed offsets that were set beforehand."
    if settings.least_tracked:
        left_out = f"{len(study.excluded)} of {len(study.excluded) + len(trials)}"
        least = f"{100 * settings.least_tracked:g}%"
        yield f"Trials with gaze for less than {least} of their time were excluded ({left_out})."
    if not _OF_FIXATIONS & {one.kind for one in measures}:
        return
    sampled = study.videos["sampled_trials"].sum()
    if sampled < len(trials):
        yield f"Fixations were those exported by the eye tracker{', where a file had them' if sampled else ''}."
    if sampled:
        yield (
            f"{'Otherwise, fixations' if sampled < len(trials) else 'Fixations'} were identified by a dispersion "
            f"threshold (I-DT; Salvucci & Goldberg, 2000) of {_size(study, settings.dispersion)}, with a minimum "
            f"duration of {_milliseconds(settings.shortest_fixation)}. Gaps of up to "
            f"{_milliseconds(fixations.LONGEST_GAP)} were bridged, and neighbouring fixations within a quarter of the "
            "threshold were merged."
        )
    if len(study.saccades) and not study.planned:
        yield "A saccade was the move from one fixation straight to the next."


def _regions(study: Summary, measures: Sequence[Measure]) -> Iterator[str]:
    kinds, sources = {one.kind for one in measures}, {one.source for one in measures if one.source}
    if areas := dict.fromkeys(str(one.region) for one in measures if one.source == "area"):
        yield f"The {'area of interest was' if len(areas) == 1 else 'areas of interest were'} {listed(areas)}."
    uses_faces = sources - {"area"} or TURN in set(study.courses["event"])
    if uses_faces:
        found = f"detected automatically by avsal's model {named(face_model(study.plan.models).name)}"
        if study.options.get("faces"):
            yield f"Faces were taken from annotations, and whatever those left out was {found}."
        else:
            yield f"Faces, their eyes and mouths, and the current speaker were {found}."
    if people := dict.fromkeys(str(one.region) for one in measures if one.source == "person"):
        yield f"Gaze on a person ({listed(people)}) was gaze on that person's face."
    if (uses_faces or kinds & {"nss", "weight"}) and (guessed := study.videos["speakers_guessed"].sum()):
        yield f"In {counted(guessed, 'video')} without sound, speakers were guessed from the picture alone."
    if not sources:
        return
    if study.plan.settings.margin.amount:
        yield f"Gaze outside all regions counted for the nearest within {_size(study, study.plan.settings.margin)}."
    else:
        yield "Regions had no margin."
    for period in dict.fromkeys(one.period for one in measures if one.period is not None):
        span = f"ran {period_words(study, period)}" if period_limits(study, period) else "differed between trials"
        yield f"The period {named(period)} {span}."
        if study.periods[study.periods["period"] == period].duplicated([*KEYS, "area"]).any():
            yield "Its occurrences within a trial were averaged."
    if "dwell" in kinds:
        yield "Dwell was the time with gaze in a region, as a percentage of the time with gaze on the picture."
    if kinds & {"first_look", "visits"}:
        yield (
            f"A visit was a stay in a region with at least {_milliseconds(visits.SHORTEST_STAY)} of gaze. It ended "
            f"after as long elsewhere, or with a loss of tracking of over {_milliseconds(visits.LONGEST_BLINK)}."
        )
    if "first_look" in kinds:
        yield (
            "The time to reach a region ran from the period's start to the first visit. It was zero if gaze was "
            "already there, and missing if there was no visit."
        )
    yield "Trials that did not show a region did not count for it."


def _other_measures(study: Summary, measures: Sequence[Measure]) -> Iterator[str]:
    settings, kinds = study.plan.settings, {one.kind for one in measures}
    models = []
    for name, label in model_labels(study).items():
        paper = _PAPERS_OF_MODELS.get(study.plan.models[name].name)
        models.append(f"{named(label)} ({paper})" if paper else named(label))
    if "tracked" in kinds:
        yield "Time tracked was the percentage of a trial in which gaze was recorded."
    if "picture_share" in kinds:
        yield "Gaze on the picture was the percentage of recorded gaze that fell within the video."
    if "nss" in kinds:
        yield (
            "Normalised scanpath saliency (NSS) was the mean z-score, at the gaze positions, of the saliency maps of "
            f"avsal's {'model' if len(models) == 1 else 'models'} {listed(models)}."
        )
    if "agreement" in kinds:
        others = "other participants"
        if settings.reference_group is not None:
            others += f" of the group {named(settings.reference_group)}"
        balance = [factor.name for factor in study.factors if factor.name != "group" or not settings.reference_group]
        yield (
            f"Agreement was the mean z-score, at a participant's gaze positions, of the gaze density of the {others}, "
            f"smoothed by a Gaussian with a standard deviation of {_size(study, settings.blur)}"
            + (f", with equal weight for each {listed(balance)}." if balance else ".")
        )
    if "weight" in kinds:
        yield (
            f"Each trial's gaze was fitted as a mixture of a uniform map and the cue maps of the model {models[0]}, "
            "by expectation-maximisation (Coutrot & Guyader, 2014). A cue that was absent from a video, or could not "
            "be told from another, had no weight there."
        )
    if "pupil" in kinds:
        yield (
            "Pupil size was in the tracker's own units. To exclude blinks, samples within "
            f"{_milliseconds(pupil.BLINK_MARGIN)} of a gap of over {_milliseconds(fixations.LONGEST_GAP)} were removed."
        )


def _tests(study: Summary) -> Iterator[str]:
    tests = study.groups
    if tests.empty:
        yield "Measures were averaged over each participant's trials, and are given with 95% t intervals."
        return
    yield "Measures were averaged over each participant's trials."
    for factor in study.factors:
        if factor.name not in set(tests["by"]):
            continue
        if factor.paired:
            yield (
                f"{factor.name.capitalize()}s were compared within the participants who had both, by a sign-flip "
                "permutation test of the mean difference, with Student's 95% interval and Cohen's dz."
            )
        else:
            yield (
                f"{factor.name.capitalize()}s were compared between participants by a permutation test of Welch's t, "
                "with Welch's 95% interval and Cohen's d."
            )
    if len(study.interactions):
        yield (
            "The interaction of group and condition was the difference between two groups in the effect of the "
            "condition, and was tested by permuting participants."
        )
    yield (
        f"Tests were two-sided at the {ALPHA} level, and used every permutation or, if there were more, {ROUNDS:,} "
        f"random ones (seed {study.plan.settings.seed})."
    )
    corrections = []
    if (count := tests["measure"].nunique()) > 1:
        corrections.append(f"for {count} measures by the step-down max-t method (Westfall & Young, 1993)")
    if (count := len(tests[["by", "group", "other"]].drop_duplicates())) > 1:
        corrections.append(
            f"for {count} pairs of {listed(f'{by}s' for by in tests['by'].unique())} by Bonferroni's method"
        )
    if corrections:
        yield f"P-values were corrected {', and '.join(corrections)}."
        if len(study.interactions):
            yield "Interactions were corrected as a family of their own."


def _courses(study: Summary) -> Iterator[str]:
    if study.courses.empty:
        return
    settings, events = study.plan.settings, study.courses["event"].unique()
    first, last = settings.bin_edges[[0, -1]]
    yield (
        f"Time courses ran from {seconds(first)} to {seconds(last)} around each "
        f"{listed(event if event in (CUT, TURN) else named(event) for event in events)}, in bins of "
        f"{_milliseconds(settings.step)}."
    )
    listed_events = set(study.plan.design.events.rows["event"]) if study.plan.design.events else set()
    if CUT in events and CUT not in listed_events:
        yield "Cuts were detected automatically."
    if TURN in events and TURN not in listed_events:
        yield f"A change of turn was the start of at least {seconds(faces.SHORTEST_TURN)} of speech by another face."
    if "pupil" in set(study.courses["measure"]):
        yield f"Pupil size was the change from its mean over the {_milliseconds(pupil.BASELINE)} before each event."
    if (study.courses.loc[study.courses["by"] == EVERYONE, "n"] > 1).any():
        yield (
            "Courses were compared from the event onwards by cluster-mass permutation tests over participants "
            f"(Maris & Oostenveld, 2007), with a cluster-forming threshold of p < {ALPHA} and up to "
            f"{CLUSTER_ROUNDS:,} permutations. These tests were corrected over time, but not over measures or events."
        )


def _size(study: Summary, length: Length) -> str:
    """Degrees are named only if the screen is known."""
    if not length.in_degrees:
        return f"{length.amount:g} video pixels"
    degrees = study.videos["pixels_per_degree"]
    pixels = " to ".join(dict.fromkeys(f"{length.pixels(each):.0f}" for each in (degrees.min(), degrees.max())))
    if study.plan.settings.screen.is_known:
        return f"{length.amount:g}° ({pixels} video pixels)"
    return f"{pixels} video pixels ({100 * length.amount / USUAL_SPAN:g}% of the video's longer side)"


def _milliseconds(time: float) -> str:
    return f"{1000 * time:g} ms"
