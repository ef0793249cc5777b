"""Candidates for the default recipe, on CIFAR-100-LT, so that CIFAR-10 has no say in the choice.

python benchmarks/longtail/design.py C100 [--only PATTERN] [--compile]
"""

import argparse
from dataclasses import replace
from fnmatch import fnmatch

from rarebird import longtail as lt

BASE = lt.Stage(200, lt.CrossEntropy(1), augment=lt.Augment(strong=True), warm_up=5)
NESTEROV, MUON = replace(BASE, optimiser="nesterov"), replace(BASE, optimiser="muon")
CANDIDATES = {
    "nesterov-5e-4": replace(NESTEROV, weight_decay=5e-4),
    "nesterov-15e-4": replace(NESTEROV, weight_decay=15e-4),
    "muon-5e-4": replace(MUON, weight_decay=5e-4),
    "muon-15e-4": replace(MUON, weight_decay=15e-4),
    "muon-15e-4-mixup": replace(MUON, weight_decay=15e-4, mixing=lt.Mixup(0.3)),
    "muon-40e-4": replace(MUON, weight_decay=40e-4),
}
FURTHER = 0, 0.25, 0.5  # Logit adjustment after training, on top of the loss's.


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data")
    parser.add_argument("--only", default="*")
    parser.add_argument("--compile", action="store_true")
    options = parser.parse_args()
    images, held, _ = lt.read_images(options.data)
    images, runtime = lt.long_tailed(images, 100), lt.pick_runtime(compiled=options.compile)
    for name, stage in CANDIDATES.items():
        if fnmatch(name, options.only):
            model = lt.train(images, lt.Recipe((stage,)), runtime=runtime).model
            for further in FURTHER:
                found = lt.measure(model.predict_proba(held.pixels, further), held.y, model.counts)
                keys = "accuracy", "many", "medium", "few", "calibration_error"
                print(name, f"+{further}", *(f"{key} {100 * found[key]:.2f}" for key in keys))


if __name__ == "__main__":
    main()
