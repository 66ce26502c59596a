"""The choices behind a score. Papers make them differently, so each set has a name and is saved with the results."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from avsal.core.errors import AvsalError

METRICS = ("nss", "cc", "sim", "kl", "auc", "auc_judd", "auc_borji", "sauc", "ig", "emd")
_MIT_BLUR = 23.99 / 1024  # the sigma of a low-pass filter that halves 8 cycles per image, as a share of that image


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """The defaults are avsal's own protocol. Vary one with `dataclasses.replace`, and give it a new `name`."""

    name: str = "avsal"
    metrics: tuple[str, ...] = ("nss", "cc", "sim", "kl", "auc", "auc_judd", "sauc", "ig")
    long_side: int | None = 320  # of the grid that is scored; None for the video's displayed size
    cubic: bool = False  # how maps are enlarged; otherwise linearly
    smoothing: float = 0  # sigma of a blur before enlargement, in the map's pixels
    blur: float = 1 / 40  # sigma of the gaze density, as a share of the long side
    padded_blur: bool = False  # `blur` is a share of the next power of two, to which MIT's Fourier filter pads
    reflect: bool = False  # whether that blur is mirrored at the edges
    supplied_density: bool = False  # use a data set's own blurred maps where it has them
    mit_forms: bool = False  # a pixel counts once; NSS with n - 1; SIM and IG rescale; stepped sAUC; flat maps skipped
    jitter: float = 0  # noise that breaks ties in AUC-Judd
    negatives: Literal["other videos", "same video"] = "other videos"  # of sAUC
    patch: int = 1  # the side of the square that a point stands for in NSS, in grid pixels
    emd_cell: int = 16  # in grid pixels
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.metrics or not set(self.metrics) <= set(METRICS):
            wrong = ", ".join(name for name in self.metrics if name not in METRICS)
            raise AvsalError(f"there is no metric {wrong!r}; choose from {', '.join(METRICS)}, or all")
        if self.seed < 0:
            raise AvsalError(f"the seed cannot be {self.seed}; give a whole number from 0 up")

    def sigma(self, shape: tuple[int, int]) -> float:
        """The gaze blur in pixels, on a grid of this height and width."""
        side = 2 ** math.ceil(math.log2(max(shape))) if self.padded_blur else max(shape)
        return self.blur * side


_DISPLAY = Protocol(long_side=None, blur=_MIT_BLUR, jitter=1e-7, emd_cell=32)
_MIT = replace(_DISPLAY, cubic=True, mit_forms=True)
PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol(),
        replace(
            _MIT,
            name="mit",
            padded_blur=True,
            metrics=("auc_judd", "sim", "emd", "auc_borji", "sauc", "cc", "nss", "kl", "ig"),
        ),
        replace(_DISPLAY, name="tuebingen", reflect=True, metrics=("ig", "auc", "sauc", "nss", "cc", "kl", "sim")),
        replace(
            _MIT,
            name="stavis",
            smoothing=2,
            supplied_density=True,
            negatives="same video",
            metrics=("cc", "nss", "auc_judd", "sauc", "sim"),
        ),
        replace(_MIT, name="mms", cubic=False, metrics=("auc_judd", "auc_borji", "sauc", "cc", "nss", "emd", "ig")),
        replace(_DISPLAY, name="coutrot", patch=15, metrics=("nss",)),
    )
}


def get_protocol(protocol: str | Protocol, metrics: str | Iterable[str] = (), seed: int | None = None) -> Protocol:
    """A protocol by name, with other metrics or another seed if those are given."""
    if isinstance(protocol, str):
        if protocol.lower() not in PROTOCOLS:
            raise AvsalError(f"there is no protocol {protocol!r}; choose from {', '.join(PROTOCOLS)}")
        protocol = PROTOCOLS[protocol.lower()]
    text = metrics if isinstance(metrics, str) else ",".join(metrics)
    names = tuple(dict.fromkeys(text.lower().replace("-", "_").replace(",", " ").split()))
    chosen = METRICS if "all" in names else names or protocol.metrics
    return replace(protocol, metrics=chosen, seed=protocol.seed if seed is None else seed)
