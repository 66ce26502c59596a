"""What late fusion with MMS adds to `deep`: Tables III, IV and VI of Min et al. Cross-validated.

Gains are those of their Eq. 37, so positive is better. `ig` is measured from the deep map. On videos without sound,
fusion adds only motion and surprise.
"""

import numpy as np
import yardstick
from yardstick import both, corpus, print_table

import avsal

METRICS = ("nss", "cc", "sim", "kl", "auc_judd", "auc_borji", "sauc", "emd", "ig")


def main() -> None:
    data = yardstick.parser(__doc__).parse_args().data
    each_video, gains, means = [], [], []
    for folder in corpus.GAZE:
        fixed, ours = [], []
        for video in corpus.videos(data, folder):
            deep = np.asarray(avsal.predict(video, yardstick.held_out("deep", video)))
            mms, values = yardstick.held_out("mms", video), corpus.held_out_values("late_fusion", yardstick.key(video))
            fused = np.asarray(avsal.fuse(video, deep, mms, **values))
            fixed.append([yardstick.score(video, maps) for maps in (deep, fused)])
            result = avsal.evaluate(
                video, maps={"deep": deep, "fused": fused}, metrics=METRICS, reference="deep", every=10
            )
            ours.append(result.means.loc[["deep", "fused"], list(METRICS)].to_numpy())
            each_video.append([video.stem, both(fixed[-1][0]), both(fixed[-1][1]), f"{ours[-1][1, -1]:+.2f}"])
        means.append([folder, *map(both, np.mean(fixed, axis=0))])
        before, after = np.mean(ours, axis=0)
        better = [
            avsal.metrics.relative_gain(new, old, lower_is_better=metric in ("kl", "emd"))
            for metric, new, old in zip(METRICS, after, before, strict=True)
        ]
        gains.append([folder, *(f"{gain:+.1%}" for gain in better[:-1]), f"{after[-1]:+.2f}"])
    print_table(["NSS / CC", "deep", "Fused"], means)
    print_table(["Gain", *METRICS[:-1], "ig, bits"], gains)
    print_table(["Video", "deep", "Fused", "ig, bits"], each_video)


if __name__ == "__main__":
    main()
