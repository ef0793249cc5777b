"""The pretrained recipe on 500 images of five classes, at several rates. Needs the extra timm.

    python benchmarks/longtail/photos.py C10 [--size 224] [--rates R ...]

It is measured on other training images, since the recipe's rate was chosen here.
"""

import argparse
from dataclasses import replace

import numpy as np

from rarebird import longtail as lt

COUNTS, N_HELD = [300, 120, 50, 20, 10], 100


def main():
    recipe = lt.RECIPES["pretrained"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data")
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--rates", nargs="+", type=float, default=[recipe.stages[0].rate])
    options = parser.parse_args()
    source = lt.read_images(options.data, lt.Shape((options.size, options.size))).main
    rows = [np.flatnonzero(source.y == label) for label in range(len(COUNTS))]
    source = replace(source, classes=source.classes[: len(COUNTS)])
    images = source.take(np.hstack([own[:n] for own, n in zip(rows, COUNTS, strict=True)]))
    held = source.take(np.hstack([own[-N_HELD:] for own in rows]))
    for rate in options.rates:
        model = lt.train(images, recipe.with_last(replace(recipe.stages[0], rate=rate))).model
        found = lt.measure(model.predict_proba(held.pixels), held.y, model.counts)
        print(rate, *(f"{key} {100 * found[key]:.1f}" for key in ("accuracy", "few")), flush=True)


if __name__ == "__main__":
    main()
