"""Training on images, and scoring them."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from rarebird.data.atomic import PathLike, atomic_path
from rarebird.data.write import write_frame
from rarebird.jobs.files import check_outputs
from rarebird.jobs.request import DEFAULT_SEED, Summary
from rarebird.longtail.checkpoints import Checkpoints
from rarebird.longtail.images import Images, long_tailed, step_wise
from rarebird.longtail.metrics import measure
from rarebird.longtail.model import LARGEST_SIDE, load_model
from rarebird.longtail.networks import RESNET
from rarebird.longtail.recipes import PRETRAINED_SIDE, Recipe, named_recipe
from rarebird.longtail.runtime import Runtime, pick_runtime
from rarebird.longtail.sources import Shape, read_images
from rarebird.longtail.training import Training, train

_FIGURE_FORMATS = (".png", ".svg", ".pdf")


class ImageOptions(NamedTuple):
    """Which images to use. `long_tailed` and `step_wise` are imbalance ratios."""

    test: PathLike | None = None
    validation: PathLike | None = None
    size: int | None = None
    long_tailed: float | None = None
    step_wise: float | None = None


class RecipeOptions(NamedTuple):
    """A recipe's name, and changes to it. None leaves the recipe's own choice."""

    name: str | None = None
    epochs: int | None = None
    backbone: str | None = None
    lnr: bool | None = None
    flips: int | None = None
    mirror: bool = True

    @property
    def chosen_name(self) -> str:
        """The recipe's name: a pretrained backbone has its own default."""
        return self.name or ("default" if self.backbone in (None, RESNET) else "pretrained")

    def build(self) -> Recipe:
        """Return the recipe."""
        recipe = named_recipe(self.chosen_name)
        if self.backbone is not None:
            architecture = replace(recipe.architecture, backbone=self.backbone)
            recipe = replace(recipe, architecture=architecture)
        if self.epochs is not None:
            recipe = recipe.with_epochs(self.epochs)
        if self.lnr is False:
            if self.flips is not None:
                raise ValueError("--flips needs LNR. Leave out --flips or --no-lnr.")
            recipe = recipe.without_lnr()
        elif self.lnr or self.flips is not None:
            recipe = recipe.with_lnr(self.flips)
        return recipe if self.mirror else recipe.without_mirroring()


@contextmanager
def _explaining_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # PyTorch has no one class for this across its devices.
        lacking = any(words in str(error) for words in ("out of memory", "can't allocate memory"))
        if isinstance(error, RuntimeError) and not lacking:
            raise
        raise ValueError(
            "There is not enough memory. Use a smaller --size or backbone, fewer images, or "
            "another --device."
        ) from error


@_explaining_memory()
def train_on_images(
    data: PathLike,
    model: PathLike,
    choice: RecipeOptions,
    options: ImageOptions,
    *,
    figure: PathLike | None = None,
    seed: int = DEFAULT_SEED,
    runtime: Runtime | None = None,
) -> Summary:
    """Train, save the model, and measure it on the test images if there are any.

    Until the model is saved, checkpoints lie beside it, and the same call goes on from them.
    """
    inputs = [path for path in (data, options.test, options.validation) if path is not None]
    check_outputs(inputs, others=[model, figure])
    recipe, runtime = choice.build(), runtime or pick_runtime()
    if figure is not None and Path(figure).suffix.lower() not in _FIGURE_FORMATS:
        raise ValueError(f"End the figure's name with one of {', '.join(_FIGURE_FORMATS)}.")
    if figure is not None and not recipe.stages[-1].flips:
        raise ValueError("--figure shows the flipped images, so it needs --lnr.")
    images, validation, test, damaged = _read(data, options, recipe)
    _check_images_are_safe([model, figure], images, validation, test)
    checkpoints = Checkpoints(f"{model}.checkpoints")
    result = train(
        images, recipe, validation=validation, seed=seed, runtime=runtime, checkpoints=checkpoints
    )
    result.model.save(model)
    if figure is not None:
        draw_flips(result, figure)
    counts, classes = result.model.counts, result.model.classes
    measured = None
    if test is not None:
        probabilities = result.model.predict_proba(test.pixels)
        measured = {"images": len(test), **measure(probabilities, test.y, counts)}
    checkpoints.discard()
    return {
        "data": str(data),
        "model": str(model),
        "figure": None if figure is None else str(figure),
        "recipe": choice.chosen_name,
        "backbone": recipe.architecture.backbone,
        "device": str(runtime.device),
        "precision": runtime.precision,
        "seed": seed,
        "images": len(result.images),
        "held_out": len(images) - len(result.images),
        "damaged": damaged,
        "classes": _by_class(classes, counts.tolist()),
        "losses": result.losses,
        "resumed_epochs": result.n_resumed,
        "flips": _list_flips(result),
        "test": measured,
    }


def _read(
    data: PathLike, options: ImageOptions, recipe: Recipe
) -> tuple[Images, Images | None, Images | None, list[str]]:
    """Return the training, validation and test images, and the damaged files."""
    if options.long_tailed is not None and options.step_wise is not None:
        raise ValueError("Give --long-tailed or --step-wise, not both.")
    side = options.size or (None if recipe.architecture.backbone == RESNET else PRETRAINED_SIDE)
    if side is not None and not 8 <= side <= LARGEST_SIDE:
        raise ValueError(f"--size must be from 8 to {LARGEST_SIDE}; got {side}.")
    images, test, damaged = read_images(data, Shape((side, side) if side else None))
    shape, validation = Shape(images.pixels.shape[1:3], images.pixels.shape[3]), None
    if options.test is not None:
        source = read_images(options.test, shape)
        test, damaged = source.test or source.main, damaged + source.damaged
    if options.validation is not None:
        source = read_images(options.validation, shape)
        validation, damaged = source.main, damaged + source.damaged
    if options.long_tailed is not None:
        images = long_tailed(images, options.long_tailed)
    if options.step_wise is not None:
        images = step_wise(images, options.step_wise)
    if test is not None and not test.classes and options.test is None:
        test = None  # An unlabelled part, there to be scored later.
    if test is not None:
        test = test.coded_as(images.classes)
        if test.pixels.shape[1:] != images.pixels.shape[1:]:
            raise ValueError("The test and training images differ in shape. Give --size.")
        if n_shared := _count_shared(test, validation):
            raise ValueError(
                f"{n_shared:,} of the test images are also validation images, which steer the "
                "training. Keep the two sets apart."
            )
        if n_shared := _count_shared(test, images):
            warnings.warn(
                f"{n_shared:,} of the test images are also training images, which flatters the "
                "result.",
                stacklevel=2,
            )
    return images, validation, test, list(damaged)


def _count_shared(test: Images, other: Images | None) -> int:
    seen = set() if other is None else {hash(image.tobytes()) for image in other.pixels}
    return sum(hash(image.tobytes()) in seen for image in test.pixels)


def _check_images_are_safe(outputs: Sequence[PathLike | None], *sets: Images | None) -> None:
    """Refuse an output that is one of the images inside an input folder."""
    if existing := [path for path in outputs if path is not None and Path(path).exists()]:
        names = [name for images in sets if images for name in images.names.tolist()]
        check_outputs([name for name in names if Path(name).is_file()], others=existing)


def _by_class(classes: Sequence[str], counts: Sequence[int]) -> list[Summary]:
    return [{"label": name, "images": n} for name, n in zip(classes, counts, strict=True)]


def _list_flips(result: Training) -> list[Summary] | None:
    if result.lnr is None:
        return None
    images, labels = result.images, result.lnr.labels
    return [
        {
            "path": str(images.names[row]),
            "from": images.classes[images.y[row]],
            "to": images.classes[labels[row]],
        }
        for row in result.lnr.flipped
    ]


def draw_flips(result: Training, path: PathLike) -> None:
    """Write the t-SNE map and the gallery of the last epoch's flips."""
    from rarebird.report.image_plots import flips_figure

    images = result.images
    labels = images.y if result.lnr is None else result.lnr.labels
    features = result.model.features(images.pixels)
    with atomic_path(path) as partial:
        flips_figure(features, images.pixels, images.y, labels, images.classes).savefig(partial)


def predict_images(
    model: PathLike, data: PathLike, output: PathLike, device: str = "auto"
) -> Summary:
    """Write each image's `path`, `prediction` and its `probability`: blank for a damaged file.

    Of an archive that has a test part, that part is scored.
    """
    check_outputs([model, data], [output])
    loaded = load_model(model, pick_runtime(device))
    source = read_images(data, loaded.shape, labelled=False)
    images = source.test or source.main
    probabilities = loaded.predict_proba(images.pixels)
    codes = probabilities.argmax(axis=1)
    table = pl.DataFrame(
        {
            "path": images.names.tolist(),
            "prediction": pl.Series(loaded.classes).gather(codes),
            "probability": probabilities.max(axis=1),
        }
    )
    if source.damaged:
        blanks = pl.DataFrame({"path": source.damaged})
        table = pl.concat([table, blanks], how="diagonal")
    write_frame(output, table)
    counts = np.bincount(codes, minlength=len(loaded.classes))
    return {
        "model": str(model),
        "data": str(data),
        "output": str(output),
        "images": len(images),
        "damaged": list(source.damaged),
        "predictions": _by_class(loaded.classes, counts.tolist()),
    }
