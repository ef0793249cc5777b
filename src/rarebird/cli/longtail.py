"""rarebird longtail train | predict"""

from collections import Counter
from typing import Annotated, Any

from typer import Argument, Option, Typer

from rarebird._wording import counted
from rarebird.cli import options as shared
from rarebird.cli import wording
from rarebird.cli.terminal import Page, run
from rarebird.jobs.request import DEFAULT_SEED, Summary

_N_LISTED = 10
_SOURCES = "an npz, IDX files or CIFAR's binary archive"
_MEASURES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Mean recall",
    "many": "  of the largest classes",
    "medium": "  of the middle classes",
    "few": "  of the smallest classes",
    "calibration_error": "Calibration error",
}

longtail = Typer(no_args_is_help=True, rich_markup_mode=None)


@longtail.callback()
def _group() -> None:
    """Classify images when some classes are rare.

    This needs PyTorch: pip install '.[longtail]'. Both commands take --json.

    \b
    Examples:
      rarebird longtail train photos -m birds.rarebird
      rarebird longtail predict birds.rarebird new-photos -o birds.csv
    """


def _named(metavar: str, help: str, *flags: str, **limits: Any) -> Any:
    return Option(*flags, metavar=metavar, help=help, **limits)


_Device = Annotated[str, _named("NAME", "auto, cpu, cuda, cuda:N or mps.")]


@longtail.command()
def train(
    data: Annotated[str, Argument(metavar="DATA", help=f"A folder of class folders, {_SOURCES}.")],
    model: Annotated[str, _named("FILE", "Where to save the model.", "--model", "-m")],
    recipe: Annotated[str | None, _named("NAME", "How to train. See the list above.")] = None,
    epochs: Annotated[int | None, _named("N", "Stretch or shorten the schedule.", min=1)] = None,
    backbone: Annotated[
        str | None, _named("NAME", "Start from a pretrained timm model, which is downloaded.")
    ] = None,
    lnr: Annotated[
        bool | None, Option("--lnr/--no-lnr", help="Flip a few labels towards the small classes.")
    ] = None,
    flips: Annotated[int | None, _named("N", "Use LNR, with about N flips.", min=0)] = None,
    mirror: Annotated[
        bool, Option("--mirror/--no-mirror", help="Turn mirroring off for digits and letters.")
    ] = True,
    test: Annotated[str | None, _named("DATA", "Images to measure the final model on.")] = None,
    validation: Annotated[str | None, _named("DATA", "Images that steer SelMix.")] = None,
    size: Annotated[
        int | None,
        _named(
            "N", "Scale and crop to N by N. Default: 224 if pretrained, else 32 for image files."
        ),
    ] = None,
    long_tailed: Annotated[
        float | None, _named("RATIO", "Thin each class more, the last by this ratio.")
    ] = None,
    step_wise: Annotated[
        float | None, _named("RATIO", "Thin the second half of the classes by this ratio.")
    ] = None,
    figure: Annotated[
        str | None, _named("FILE", "Draw LNR's flips, as a map and a gallery: .png, .svg or .pdf.")
    ] = None,
    device: _Device = "auto",
    precision: Annotated[str, _named("NAME", "auto, float32 or bfloat16.")] = "auto",
    compiled: Annotated[
        bool, Option("--compile", help="Train the backbone under torch.compile.")
    ] = False,
    seed: shared.Seed = DEFAULT_SEED,
    as_json: shared.Json = False,
) -> None:
    """Train an image classifier. If it is stopped, the same command resumes.

    \b
    Recipes: default, pretrained, plain, mixup, logit-adjustment, ldam-drw, ldam-rsg, gcl,
    mislas, mislas-100, mislas-lnr, mislas-100-lnr, mislas-remix, mislas-selmix.

    \b
    Examples:
      rarebird longtail train photos --model birds.rarebird --backbone resnet18 --test checked
      rarebird longtail train cifar-10-binary.tar.gz --model c10.rarebird --long-tailed 100
      rarebird longtail train mnist --model m.rarebird --recipe gcl --lnr --no-mirror --epochs 20
    """

    def job() -> Summary:
        from rarebird.jobs.longtail import ImageOptions, RecipeOptions, train_on_images
        from rarebird.longtail.runtime import pick_runtime

        return train_on_images(
            data,
            model,
            RecipeOptions(recipe, epochs, backbone, lnr, flips, mirror),
            ImageOptions(test, validation, size, long_tailed, step_wise),
            figure=figure,
            seed=seed,
            runtime=pick_runtime(device, precision, compiled),
        )

    run(job, _describe_training, as_json)


def _describe_training(page: Page, summary: Summary) -> None:
    sizes = [entry["images"] for entry in summary["classes"]]
    epochs = counted(sum(map(len, summary["losses"])), "epoch")
    page.say(
        f"Trained the {summary['recipe']} recipe for {epochs} on {summary['images']:,} images: "
        f"{len(sizes)} classes of {min(sizes):,} to {max(sizes):,}.",
        "bold",
    )
    page.say(f"It ran on {summary['device']} in {summary['precision']}.")
    if summary["resumed_epochs"]:
        page.say(f"{counted(summary['resumed_epochs'], 'epoch')} came from a checkpoint.")
    if summary["held_out"]:
        page.say(f"Held out {counted(summary['held_out'], 'image')} to steer SelMix.")
    _describe_damage(page, summary, "Left out")
    if summary["flips"] is not None:
        page.heading(f"LNR flipped {counted(len(summary['flips']), 'label')}")
        moves = Counter(f"{flip['from']} to {flip['to']}" for flip in summary["flips"])
        page.table(moves.most_common(_N_LISTED), "<>")
    if test := summary["test"]:
        page.heading(f"On {counted(test['images'], 'test image')}")
        rows = [
            (name, f"{test[key]:.1%}") for key, name in _MEASURES.items() if test[key] is not None
        ]
        page.table(rows, "<>")
    else:
        page.say(
            "There were no test images, so its accuracy is unknown. To measure it, give --test."
        )
    page.say()
    page.say(f"Saved the model to {summary['model']}.")
    if summary["figure"]:
        page.say(f"Drew the flips in {summary['figure']}.")


@longtail.command()
def predict(
    model: Annotated[str, Argument(metavar="MODEL", help="A file saved by longtail train.")],
    images: Annotated[str, Argument(metavar="IMAGES", help=f"An image, a folder, {_SOURCES}.")],
    output: shared.Output,
    device: _Device = "auto",
    as_json: shared.Json = False,
) -> None:
    """Classify images with a saved model.

    The output has `path`, `prediction` and that class's `probability`. Damaged files come last,
    with both blank. Of an archive that has a test part, that part is scored.

    \b
    Examples:
      rarebird longtail predict birds.rarebird new-photos --output birds.csv
      rarebird longtail predict birds.rarebird wren.jpg --output -
    """

    def job() -> Summary:
        from rarebird.jobs.longtail import predict_images

        return predict_images(model, images, output, device)

    run(job, _describe_predictions, as_json, output)


def _describe_predictions(page: Page, summary: Summary) -> None:
    page.say(f"Classified {counted(summary['images'], 'image')}.", "bold")
    counts = Counter({entry["label"]: entry["images"] for entry in summary["predictions"]})
    page.table([(label, f"{n:,}") for label, n in counts.most_common(_N_LISTED) if n], "<>")
    _describe_damage(page, summary, "Left blank")
    wording.describe_output(page, summary, "the predictions")


def _describe_damage(page: Page, summary: Summary, fate: str) -> None:
    if summary["damaged"]:
        page.say(f"{fate} {counted(len(summary['damaged']), 'damaged file')}.")
