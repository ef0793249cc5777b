"""The LNR paper's image experiments. Stop it at any time: the same command goes on.

    python benchmarks/longtail/experiments.py --cifar10 C10 --cifar100 C100 --fashion FOLDER

Each run's last epoch is measured once on the test set, and written to its own JSON file. Runs
share earlier stages and frozen features through their checkpoints.
"""

import argparse
import json
import statistics
from dataclasses import replace
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import torch

from rarebird import longtail as lt
from rarebird.data.atomic import atomic_path
from rarebird.longtail.training import HELD_OUT_SHARE

HERE = Path(__file__).resolve().parent
RATIO = 100
ONCE = lt.Flips(once=True)
# The paper thins digits 5, 7 and 9. In Fashion-MNIST those are all of the shoes, which no large
# class resembles, so these are pullovers, shirts and ankle boots.
FIGURE_COUNTS = [30 if label in (2, 6, 9) else 6000 for label in range(10)]
SETTINGS = {
    "cifar10": ("cifar10", lambda images: lt.long_tailed(images, RATIO)),
    # SelMix's training images, so that its control has the same first stage.
    "cifar10-held": (
        "cifar10",
        lambda images: lt.hold_out(lt.long_tailed(images, RATIO), HELD_OUT_SHARE)[0],
    ),
    "cifar100": ("cifar100", lambda images: lt.long_tailed(images, RATIO)),
    "fashion-step": ("fashion", lambda images: lt.step_wise(images, RATIO)),
    "fashion-figure": ("fashion", lambda images: lt.subset(images, FIGURE_COUNTS)),
}
MEASURES = [
    "accuracy", "many", "medium", "few", "minority_accuracy", "majority_precision",
    "calibration_error",
]  # fmt: skip


def with_twin(name, recipe):
    return {name: recipe.without_lnr(), f"{name}+lnr": recipe.with_lnr()}


def cifar_plan(mislas, threshold, options):
    def named(name, n_epochs=options.epochs):
        return lt.RECIPES[name].with_epochs(n_epochs)

    short, long = named(mislas, options.long_epochs), named(f"{mislas}-lnr", options.long_epochs)
    authors = replace(long.stages[-1], flips=lt.Flips(threshold=threshold, once=True))
    return {
        **with_twin("mislas", short.with_last(replace(short.stages[-1], flips=ONCE))),
        **with_twin("mislas-long", long),
        "mislas-long+lnr-fixed-t": long.with_last(authors),
        **{f"mislas-long+lnr-{budget}": long.with_lnr(budget) for budget in (250, 1000)},
        "mislas-remix": short.with_last(replace(short.stages[-1], mixing=lt.ReMix())),
        "selmix": named("mislas-selmix", options.long_epochs),
        **with_twin("ldam-drw", named("ldam-drw")),
        "rsg": named("ldam-rsg"),
        **with_twin("gcl", named("gcl")),
        "logit-adjustment": named("logit-adjustment"),
    }


def plan(options):
    """Return each setting's recipes by name."""
    short = options.short_epochs
    first = lt.Stage(max(round(0.8 * short), 1), warm_up=5, drops=())
    two_part = lt.Recipe((first, lt.Stage(max(short - first.epochs, 1), rate=0.01, drops=())))
    default = lt.RECIPES["default"].with_epochs(options.long_epochs)
    # The thresholds are those in the LNR authors' code.
    cifar10 = cifar_plan("mislas", 7.5, options)
    return {
        "cifar10": {"default": default, **cifar10},
        "cifar10-held": {"mislas-long": cifar10["mislas-long"]},
        "cifar100": cifar_plan("mislas-100", 14.5, options),
        "fashion-step": with_twin("ldam-drw", lt.RECIPES["ldam-drw"].with_epochs(short)),
        "fashion-figure": with_twin("plain", two_part),
    }


def runs(options):
    """Yield each chosen (setting, name, seed, recipe). Only the last stage's seed varies."""
    for setting, recipes in plan(options).items():
        for name, recipe in recipes.items():
            if fnmatch(f"{setting}/{name}", options.only):
                for seed in range(options.seeds if len(recipe.stages) > 1 else 1):
                    last = replace(recipe.stages[-1], repeat=seed)
                    yield setting, name, seed, recipe.with_last(last)


@cache
def load(setting, path):
    images, test, _ = lt.read_images(path)
    if test is None:
        raise SystemExit(f"{path} has no test part.")
    return SETTINGS[setting][1](images), test.coded_as(images.classes)


def run(setting, source, recipe, path, options):
    images, test = load(setting, source)
    runtime = lt.pick_runtime(options.device, compiled=options.compile)
    result = lt.train(images, recipe, runtime=runtime, checkpoints=lt.Checkpoints(options.cache))
    record = {
        "recipe": repr(recipe),
        "epochs": [stage.epochs for stage in recipe.stages],
        "images": len(result.images),
        "fingerprint": result.images.fingerprint(),
        "conditions": f"torch {torch.__version__}, {runtime}",
        "last_loss": result.losses[-1][-1],
        "flips": len(result.lnr.flipped) if result.lnr else 0,
        **lt.measure(result.model.predict_proba(test.pixels), test.y, result.model.counts),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    if len(images.classes) > 10:
        del record["confusion"]
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(record) + "\n")


def recorded(path, recipe):
    """Return a run's result, unless there is none or it is for another recipe."""
    record = json.loads(path.read_text()) if path.exists() else {}
    return record if record.get("recipe") == repr(recipe) else None


def spread(values):
    if None in values:
        return ""
    mean = f"{100 * statistics.mean(values):.2f}"
    return f"{mean} ± {100 * statistics.stdev(values):.2f}" if len(values) > 1 else mean


def summarise(records):
    print(f"\n| Run | Epochs | Seeds | Flips | {' | '.join(MEASURES)} |")
    print("|---" * (4 + len(MEASURES)) + "|")
    for name, seeds in records.items():
        flips = statistics.mean(record["flips"] for record in seeds)
        cells = [name, "+".join(map(str, seeds[0]["epochs"])), str(len(seeds)), f"{flips:.0f}"]
        cells += [spread([record[measure] for record in seeds]) for measure in MEASURES]
        print(f"| {' | '.join(cells)} |")
    for name, seeds in records.items():
        if (flipped := records.get(f"{name}+lnr")) and "confusion" in flipped[0]:
            print(f"\nWhat LNR changed in the confusion matrix of {name}, first seed:")
            print(lt.confusion_change(seeds[0], flipped[0]))


def draw_figure(options):
    from rarebird.jobs.longtail import draw_flips

    images, _ = load("fashion-figure", options.fashion)
    recipe = plan(options)["fashion-figure"]["plain+lnr"]
    runtime, checkpoints = lt.pick_runtime(options.device), lt.Checkpoints(options.cache)
    draw_flips(lt.train(images, recipe, runtime=runtime, checkpoints=checkpoints), options.figure)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name in ("cifar10", "cifar100", "fashion"):
        parser.add_argument(f"--{name}", help="Its images. Without them, its runs are skipped.")
    parser.add_argument("--only", default="*", help="A pattern, such as 'cifar10/mislas*'.")
    parser.add_argument("--epochs", type=int, default=100, help="For most methods.")
    parser.add_argument("--long-epochs", type=int, default=200, help="For MiSLAS and the default.")
    parser.add_argument("--short-epochs", type=int, default=20, help="For Fashion-MNIST.")
    parser.add_argument("--figure", help="Draw Figure 1's map and gallery in this file.")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--results", type=Path, default=HERE / "results")
    parser.add_argument("--cache", type=Path, default=HERE.parents[1] / ".cache/longtail/stages")
    options = parser.parse_args()
    records = {}
    for setting, name, seed, recipe in runs(options):
        path = options.results / setting / f"{name}-{seed}.json"
        source = getattr(options, SETTINGS[setting][0])
        if source and not recorded(path, recipe):
            print(f"{setting}/{name}, seed {seed}", flush=True)
            run(setting, source, recipe, path, options)
        if record := recorded(path, recipe):
            records.setdefault(f"{setting}/{name}", []).append(record)
    summarise(records)
    if options.figure:
        draw_figure(options)


if __name__ == "__main__":
    main()
