"""A study's page, which holds its figures and needs no network."""

import base64
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from avsal.experiments import statistics
from avsal.gaze.angles import USUAL_SPAN, Length
from avsal.gaze.points import CAUSES
from avsal.studies import faces, fixations
from avsal.studies.figures import Drawn
from avsal.studies.model_outputs import face_model
from avsal.studies.summary import Summary
from avsal.version import __version__


def write_page(study: Summary, figures: Sequence[Drawn], tables: Sequence[str]) -> str:
    """The HTML. `tables` are the names of the CSV files beside it."""
    settings, degrees = study.plan.settings, study.videos["pixels_per_degree"]

    def size(length: Length) -> str:
        if not length.in_degrees:
            return f"{length.amount:g} video pixels"
        pixels = " to ".join(dict.fromkeys(f"{length.pixels(each):.0f}" for each in (degrees.min(), degrees.max())))
        unit = "°" if settings.screen.is_known else f"/{USUAL_SPAN} of the video's long side"
        return f"{length.amount:g}{unit} ({pixels} video pixels)"

    templates = Environment(
        loader=PackageLoader("avsal.studies"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters["number"] = lambda value: "-" if value != value else f"{value:z.3f}"
    templates.filters["p_value"] = lambda p: f"{p:.4f}" if p < 0.001 else f"{p:.3f}"
    templates.filters["base64"] = lambda text: base64.b64encode(text.encode(errors="replace")).decode()
    return templates.get_template("study.html").render(
        study=study,
        settings=settings,
        models=study.plan.models,
        face_model=face_model(study.plan.models).name,
        figures=figures,
        tables=tables,
        size=size,
        version=__version__,
        alpha=statistics.ALPHA,
        rounds=statistics.ROUNDS,
        causes={cause: words for cause, words in CAUSES.items() if study.videos[f"rows_{cause}"].any()},
        cluster_rounds=statistics.CLUSTER_ROUNDS,
        longest_gap=fixations.LONGEST_GAP,
        shortest_turn=faces.SHORTEST_TURN,
    )
