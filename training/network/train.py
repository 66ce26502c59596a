"""Train the network on the photographs in DATA/images and write it as ONNX. Needs no GPU.

python training/network/train.py DATA [--steps N] [-o OUT.onnx]

The saliency head learns gaze density by KL divergence and correlation, with the photographers' centre bias taken out.
The face head marks centre points by focal loss, and regresses the shape around them.

Then run train_gaze.py, since the gaze head reads this network's features.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
import photographs
import teacher
import torch
from architecture import Network
from layers import export, gaze_losses
from torch.nn import functional

SHIPPED = Path(__file__).parents[2] / "src/avsal/vision/network.onnx"
OUTPUTS = ("faces", "fine", "middle", "coarse")
BATCH = 12


def losses(network: Network, batch: dict[str, torch.Tensor]) -> torch.Tensor:
    """Gaze divergence, gaze decorrelation, face centres and face shapes."""
    faces, features, *_ = network(batch["image"].contiguous(memory_format=torch.channels_last))
    on_gaze = gaze_losses(network.gaze(features)[:, 0], network.centre_bias[None], batch)

    logit, heat = faces[:, 0], batch["heat"]
    peaks = heat == 1
    focal = torch.where(
        peaks,
        functional.logsigmoid(logit) * (1 - logit.sigmoid()) ** 2,
        functional.logsigmoid(-logit) * logit.sigmoid() ** 2 * (1 - heat) ** 4 * batch["counted"],
    )
    # Crowds would otherwise outvote the one or two large faces that video mostly has.
    image_weight = (4 / peaks.sum((1, 2), keepdim=True).clamp(min=4)).sqrt()
    shape_error = (faces[:, 1:] - batch["shape"]).abs().sum(1) * batch["shape_weight"]
    return torch.stack(
        [
            *on_gaze,
            -(focal * image_weight).sum() / (2.5 * BATCH),
            (shape_error * image_weight).sum() / (2.5 * BATCH),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED)
    parser.add_argument("--steps", type=int, default=7000)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    rng = np.random.default_rng(0)

    folders = (options.data / "images" / name for name in ("osie", "crowd"))
    photos = [photo for folder in folders for photo in photographs.load(folder, teacher.label_faces)]
    print(f"{len(photos)} photographs, {sum(len(photo.faces) for photo in photos)} model-labelled faces", flush=True)
    network = Network().to(memory_format=torch.channels_last).train()
    heads = [p for name, p in network.named_parameters() if not name.startswith(("frozen", "stages"))]
    optimizer = torch.optim.AdamW([{"params": network.stages.parameters()}, {"params": heads}], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, [1.5e-4, 3e-3], options.steps, pct_start=0.05)
    average = torch.optim.swa_utils.AveragedModel(
        network, multi_avg_fn=torch.optim.swa_utils.get_ema_multi_avg_fn(0.97), use_buffers=True
    )
    recent, started = [], time.monotonic()
    for step in range(1, options.steps + 1):
        batch = torch.utils.data.default_collate([photographs.draw_example(photos, rng) for _ in range(BATCH)])
        parts = losses(network, batch)
        optimizer.zero_grad()
        parts.sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimizer.step()
        schedule.step()
        recent.append(parts.detach().numpy())
        if step % 5 == 0:
            average.update_parameters(network)
        if step % 100 == 0:
            print(f"step {step}, {time.monotonic() - started:.0f} s, losses {np.mean(recent, 0).round(3)}", flush=True)
            recent.clear()
        if step % 1000 == 0 or step == options.steps:
            export(average.module, {"image": torch.zeros(1, 3, 256, 448)}, OUTPUTS, options.output)


if __name__ == "__main__":
    main()
