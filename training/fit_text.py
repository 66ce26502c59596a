"""Fit the judge of lines of text, on lines drawn over photographs and plain grounds.

Whatever else is found in the photographs counts as no text, though some show signs. A fifth of them are held out.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from corpus import FITTED
from PIL import Image, ImageDraw, ImageFont
from scipy.optimize import minimize
from scipy.special import expit

from avsal.vision.text import LEAST_LOG_ODDS, candidates

FONTS = [
    path
    for pattern in ("DejaVuS*.ttf", "STIXGeneral*.ttf", "cm[rs]*10.ttf")
    for path in sorted(Path(matplotlib.get_data_path(), "fonts/ttf").glob(pattern))
    if "Display" not in path.name and path.stem != "cmsy10"
]
LETTERS = list("eeeettaaooiinnsshrrdlcumwfgypbvk2      ")
LONG_SIDE, RIDGE = 640, 0.3


def examples(path: Path, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, bool]]:
    """The features of each candidate in a photograph, and of each that lies on a drawn line."""
    photograph = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    scale = LONG_SIDE / max(photograph.shape)
    photograph = cv2.resize(photograph, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    yield from ((features, False) for _, features in candidates(photograph))

    lettering, top, lines = Image.new("L", photograph.shape[::-1]), int(rng.integers(10, 100)), []
    while top < len(photograph) - 70:
        size = round(np.exp(rng.uniform(np.log(9), np.log(64))))
        text = rng.choice([str.upper, str.title, str.lower])("".join(rng.choice(LETTERS, rng.integers(8, 50))))
        place, font = (int(rng.integers(10, 200)), top), ImageFont.truetype(rng.choice(FONTS), size)
        ImageDraw.Draw(lettering).text(place, text, 255, font)
        lines.append(ImageDraw.Draw(lettering).textbbox(place, text, font))
        top += round(size * rng.uniform(1.2, 2.5)) + int(rng.integers(0, 120))
    ink, showing = cv2.GaussianBlur(np.asarray(lettering) / 255, (0, 0), rng.uniform(0.3, 1)), rng.choice([0, 0.2, 0.7])
    ground = showing * photograph + (1 - showing) * rng.uniform(0, 110)
    picture = ground + ink * (rng.uniform(190, 255) - ground) + rng.normal(0, rng.uniform(0, 3), ground.shape)
    for (left, top, right, bottom), features in candidates(picture.clip(0, 255).astype(np.uint8)):
        if any(top >= line[1] - 4 and bottom <= line[3] + 4 and left >= line[0] - 30 and right <= line[2] + 30
               for line in lines):  # fmt: skip
            yield features, True


def fit(features: np.ndarray, is_text: np.ndarray) -> np.ndarray:
    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = features @ weights
        value = np.sum(np.logaddexp(0, odds) - is_text * odds) + RIDGE * weights @ weights
        return value, (expit(odds) - is_text) @ features + 2 * RIDGE * weights

    return minimize(loss, np.zeros(features.shape[1]), jac=True).x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    rng, paths = np.random.default_rng(0), sorted(parser.parse_args().data.glob("images/*/*.jp*g"))[::3]
    rows = [(number % 5 == 0, *example) for number, path in enumerate(paths) for example in examples(path, rng)]
    held_out, features, is_text = map(np.array, zip(*rows, strict=True))
    is_taken = features @ fit(features[~held_out], is_text[~held_out]) > LEAST_LOG_ODDS
    hits, false = (is_taken[held_out & kind].mean() for kind in (is_text, ~is_text))
    print(f"Held out: takes {hits:.3f} of the drawn candidates, and {false:.3f} of the others")
    weights = fit(features, is_text).round(4).tolist()
    (FITTED / "text.json").write_text(json.dumps({"weights": weights}, indent=1) + "\n")


if __name__ == "__main__":
    main()
