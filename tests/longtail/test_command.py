import re
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
import torch
from claims import answer, rarebird, refusal
from matplotlib.figure import Figure
from PIL import Image
from tiny_images import make_images
from typer.main import get_command

from rarebird.cli.longtail import longtail
from rarebird.longtail import RECIPES, load_model
from rarebird.report.image_plots import plot_feature_map, plot_flipped_images

IMAGES, NAMES = make_images((12, 6, 3)), ["crow", "jay", "wren"]
TRAIN = ["longtail", "train", "--model", "m", "--epochs", 1, "--precision", "float32"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for row, label in enumerate(IMAGES.y):
        (tmp_path / "photos" / NAMES[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(IMAGES.pixels[row]).save(f"photos/{NAMES[label]}/{row:02}.png")
    test = make_images((4, 4, 4), seed=1)
    np.savez("a.npz", x_train=IMAGES.pixels, y_train=IMAGES.y, x_test=test.pixels, y_test=test.y)
    np.savez("test.npz", x=test.pixels, y=test.y)
    return tmp_path


def test_from_photos_to_predictions_past_a_damaged_file(folder):
    (folder / "photos/jay/cut.png").write_bytes((folder / "photos/jay/12.png").read_bytes()[:90])
    summary = answer(*TRAIN, "photos", "--size", 8, "--flips", 6, "--figure", "f.png")
    assert summary["damaged"] == ["photos/jay/cut.png"] and "cut.png" in summary["warnings"][0]
    assert [entry["images"] for entry in summary["classes"]] == [12, 6, 3]
    assert summary["flips"] and all(flip["from"] in flip["path"] for flip in summary["flips"])
    assert (folder / "f.png").stat().st_size and not (folder / "m.checkpoints").exists()
    assert "1 damaged file" in rarebird("longtail", "predict", "m", "photos", "-o", "p.csv").stdout
    table, expected = pl.read_csv("p.csv"), load_model("m").predict_proba(IMAGES.pixels)
    assert table.columns == ["path", "prediction", "probability"]
    assert table.row(-1) == ("photos/jay/cut.png", None, None)
    assert table["prediction"][:-1].to_list() == [NAMES[code] for code in expected.argmax(1)]
    assert table["probability"][:-1].to_list() == pytest.approx(expected.max(1))


def test_a_test_part_is_measured_and_scored():
    words = rarebird(*TRAIN, "a.npz", "--long-tailed", 6, "--recipe", "mislas-selmix").stdout
    rarebird("longtail", "predict", "m", "a.npz", "-o", "p.csv")
    accuracy = (pl.read_csv("p.csv")["prediction"].to_numpy() == np.arange(12) // 4).mean()
    assert re.search(rf"Accuracy +{accuracy:.1%}", words) and "Held out 3 images" in words


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["absent"], "absent: No such file"),
        (["photos/jay"], "no class folders"),
        (["a.npz", "--model", "a.npz"], "is an input"),
        (["photos", "--lnr", "--figure", "photos/jay/12.png"], "inside the input folder"),
        (["a.npz", "--recipe", "best"], "Choose from: default"),
        (["a.npz", "--device", "abacus"], "no device"),
        (["a.npz", "--figure", "f.png"], "needs --lnr"),
        (["a.npz", "--test", "photos"], "'crow' has no training images"),
        (["a.npz", "--recipe", "mislas-selmix", "--validation", "test.npz"], "sets apart"),
    ],
)
def test_refusals(arguments, cause):
    assert cause in refusal(*TRAIN, *arguments)


@pytest.mark.parametrize("error", [MemoryError(), torch.OutOfMemoryError("CUDA out of memory.")])
def test_a_lack_of_memory_has_advice_for_images(error, monkeypatch):
    monkeypatch.setattr("rarebird.jobs.longtail.train", Mock(side_effect=error))
    assert "smaller --size" in refusal(*TRAIN, "a.npz")


def test_help_names_every_recipe_and_only_real_options():
    for name, command in get_command(longtail).commands.items():
        flags = {flag for p in command.params for flag in (*p.opts, *p.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", command.help)) <= flags, name
    listed = re.search(r"(?s)Recipes:(.*?)\.", rarebird("longtail", "train", "--help").stdout)
    assert listed[1].replace(",", " ").split() == list(RECIPES)


def test_without_pytorch_the_command_says_how_to_install_it():
    code = "import sys; sys.modules['torch'] = None; from rarebird.cli.main import main; main()"
    command = [sys.executable, "-c", code, "longtail", "train", "a.npz", "--model", "m"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "pip install '.[longtail]'" in result.stderr


def test_the_map_and_the_gallery_show_the_flipped_images():
    labels = IMAGES.y.copy()
    labels[[0, 3, 13]] = 2
    left, right = Figure().subplots(1, 2)
    plot_feature_map(IMAGES.pixels.mean(axis=(1, 2)), IMAGES.y, labels, NAMES, left)
    assert [len(dots.get_offsets()) for dots in left.collections[:4]] == [10, 5, 3, 3]
    plot_flipped_images(IMAGES.pixels, IMAGES.y, labels, NAMES, right)
    assert np.array_equal([image.get_array() for image in right.images], IMAGES.pixels[[0, 3, 13]])
    assert [text.get_text() for text in right.texts] == ["crow", "crow", "jay"]
