"""Each component and each fusion of MMS on a data folder: Table V of Min et al. (2020), as Markdown.

    python benchmarks/ablation.py FOLDER [--protocol mms]

All eight models share one decode and their cues. The shipped parameters were fitted on our videos, so on those,
compare the rows with each other and do not read them as accuracy.
"""

import argparse
from pathlib import Path

import avsal

MODELS = {
    "Spatial": {"component": "spatial"},
    "Temporal": {"component": "temporal"},
    "Audio": {"component": "audio"},
    "Spatial and temporal": {"component": "visual"},
    "All, summed (NS)": {"fusion": "sum"},
    "All, maximum (NM)": {"fusion": "max"},
    "All, multiplied (NP)": {"fusion": "product"},
    "All, adaptive (MMS)": {},
}
METRICS = {"sauc": "sAUC", "auc_judd": "AUC-Judd", "auc_borji": "AUC-Borji", "cc": "CC", "nss": "NSS", "emd": "EMD"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--protocol", default="avsal")
    parser.add_argument("--every", type=int, default=5, help="score one frame in this many")
    parser.add_argument("--subset", help="a pattern of names, or a data set's split")
    parser.add_argument("--scheduler")
    parser.add_argument("--threads", type=int)
    options = vars(parser.parse_args())
    models = {name: avsal.MMS(**parameters) for name, parameters in MODELS.items()}
    result = avsal.evaluate(options.pop("folder"), model=models, metrics=tuple(METRICS), **options)
    print(f"{len(result.counts)} videos, protocol {result.protocol.name}, one frame in {options['every']}\n")
    print(f"| Map | {' | '.join(METRICS.values())} |\n|---{'|--:' * len(METRICS)}|")
    for name, means in result.means.iterrows():
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in means)} |")
    raise SystemExit(bool(result.failed))


if __name__ == "__main__":
    main()
