"""What DINOv2-small makes of each cut-out person: where they are, and how their head looks."""

import numpy as np
import pandas as pd
import torch
from torch.nn import functional
from transformers import AutoModel
from views import CUT_ACROSS, CUT_DOWN, CUT_SHAPE, standardised

NAME = "facebook/dinov2-small"
PATCH, GRID = 14, (13, 11)  # pixels on a patch's side, and the patches of a cut
TARGET_CHANNELS = 64
SHARP_FACE = 60  # pixels
ASIDE, DOWN = (functional.adaptive_avg_pool2d(axis[None], GRID)[0] for axis in (CUT_ACROSS.abs(), CUT_DOWN))


@torch.no_grad()
def patch_features(cuts: torch.Tensor) -> torch.Tensor:
    """(cuts, *GRID, channels)."""
    model, shape = AutoModel.from_pretrained(NAME).eval(), [PATCH * side for side in GRID]
    batches = (functional.interpolate(some[:, :3].float(), shape, mode="bilinear") for some in cuts.split(4))
    return torch.cat([model(standardised(rgb)).last_hidden_state[:, 1:].unflatten(1, GRID) for rgb in batches])


def person_masks(cuts: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
    """Ridge regression learns what a person is, from where one usually is and usually is not. 255 on the person."""
    usually_person = ((ASIDE < 0.3) & (DOWN > -0.6)) | ((ASIDE < 0.6) & (DOWN > 1.1) & (DOWN < 1.7))
    usually_not = ((ASIDE > 0.9) & (DOWN < 0.4)) | ((ASIDE > 0.5) & (DOWN < -1))
    features = functional.pad(features, (0, 1), value=1)
    known = (usually_person | usually_not) & (functional.adaptive_avg_pool2d(cuts[:, 3].float(), GRID) > 200)
    inputs, answers = features[known], torch.where(usually_person, 1.0, -1.0).expand(known.shape)[known]
    weights = torch.linalg.solve(inputs.T @ inputs + 1e3 * torch.eye(inputs.shape[1]), inputs.T @ answers)
    scores = functional.interpolate((features @ weights)[:, None], CUT_SHAPE, mode="bicubic")[:, 0]
    return (255 * (8 * scores).sigmoid()).byte()


def head_targets(cuts: torch.Tensor, features: torch.Tensor, people: pd.DataFrame) -> torch.Tensor:
    """Unit vectors: the features of the head and of the hair, less what blur and facing explain, half whitened."""
    cover = functional.adaptive_avg_pool2d(cuts[:, 4] / 255 * (cuts[:, 3] > 128), GRID) + 1e-3
    parts = (cover * ((lowest > DOWN) & (ASIDE < 0.7)) for lowest in (0.5, -0.3))
    looks = torch.cat([functional.normalize(torch.einsum("nyxc,nyx->nc", features, part)) for part in parts], 1)
    log_size = np.log(people["size"].clip(upper=SHARP_FACE))
    nuisances = np.column_stack([np.vander(log_size, 3), pd.get_dummies(people["classes"])])
    nuisances = torch.tensor(nuisances, dtype=torch.float32)
    looks -= nuisances @ torch.linalg.lstsq(nuisances, looks, driver="gelsd").solution
    components, sizes, _ = torch.linalg.svd(looks, full_matrices=False)
    return functional.normalize((components * sizes.sqrt())[:, :TARGET_CHANNELS])
