import gzip
import struct
import tarfile

import numpy as np
import pytest
from PIL import Image
from tiny_images import make_images

from rarebird.longtail import Shape, from_arrays, hold_out, long_tailed, read_images, step_wise

IMAGES = make_images((3, 2, 1), side=32)


def same(images, pixels=IMAGES.pixels):
    return np.array_equal(images.pixels, pixels) and np.array_equal(images.y, IMAGES.y)


def test_npz_in_either_layout_and_never_a_pickle(tmp_path):
    path, floats = tmp_path / "a.npz", IMAGES.pixels.transpose(0, 3, 1, 2) / 255
    np.savez(path, x_train=IMAGES.pixels, y_train=IMAGES.y, x_test=floats, y_test=IMAGES.y[:, None])
    assert all(map(same, read_images(path)[:2]))
    assert read_images(path, Shape((8, 12), 1)).main.pixels.shape == (6, 8, 12, 1)
    for arrays, cause in (
        ({"x": IMAGES.pixels, "y": IMAGES.y.astype(object)}, "plain arrays"),
        ({"x": IMAGES.pixels, "y": IMAGES.y[1:]}, "one label"),
        ({"x": floats - 0.5, "y": IMAGES.y}, "not standardised"),
        ({"x": IMAGES.pixels}, "no labels"),
        ({"photos": IMAGES.pixels}, "holds photos"),
    ):
        np.savez(path, **arrays)
        with pytest.raises(ValueError, match=cause):
            read_images(path)
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(ValueError, match="truncated"):
        read_images(path)


def test_idx(tmp_path):
    grey = IMAGES.pixels[..., :1]
    content = struct.pack(">4I", 2051, 6, 32, 32) + grey.tobytes()
    labels = struct.pack(">2I", 2049, 6) + bytes(IMAGES.y.tolist())
    for part, ending, pack in (("train", ".gz", gzip.compress), ("t10k", "", bytes)):
        (tmp_path / f"{part}-images-idx3-ubyte{ending}").write_bytes(pack(content))
        (tmp_path / f"{part}-labels-idx1-ubyte{ending}").write_bytes(pack(labels))
    main, test, _ = read_images(tmp_path)
    assert same(main, grey) and same(test, grey) and "t10k-images" in test.names[0]
    (tmp_path / "t10k-images-idx3-ubyte").write_bytes(content[:-1])
    with pytest.raises(ValueError, match=r"t10k-images.*truncated"):
        read_images(tmp_path)


@pytest.mark.parametrize(
    "coarse, files",
    [
        ([], ["data_batch_1.bin", "test_batch.bin", "batches.meta.txt"]),
        ([7], ["train.bin", "test.bin", "fine_label_names.txt"]),
    ],
)
def test_cifar_packed_or_not(tmp_path, coarse, files):
    pairs = zip(IMAGES.y, IMAGES.pixels.transpose(0, 3, 1, 2), strict=True)
    records = b"".join(bytes([*coarse, label]) + planes.tobytes() for label, planes in pairs)
    with tarfile.open(tmp_path / "cifar.tar.gz", "w:gz") as archive:
        for name, content in zip(files, [records, records, b"owl\njay\ntit\n\n"], strict=True):
            (tmp_path / name).write_bytes(content)
            archive.add(tmp_path / name, f"cifar/{name}")
    for path in (tmp_path, tmp_path / "cifar.tar.gz"):
        main, test, _ = read_images(path)
        assert same(main) and same(test) and main.classes == ("owl", "jay", "tit")


def test_folders_with_a_test_part_turned_photos_and_16_bits(tmp_path):
    for folder in ("train/deep", "train/turned", "train/.hidden", "test/turned"):
        (tmp_path / folder).mkdir(parents=True)
    Image.fromarray(np.full((9, 40), 100 * 256, np.uint16)).save(tmp_path / "train/deep/a.png")
    exif = Image.Exif()
    exif[0x0112] = 3  # Upside down.
    for folder in ("train/turned", "train/.hidden", "test/turned"):
        Image.fromarray(IMAGES.pixels[0]).save(tmp_path / folder / "b.PNG", exif=exif)
    main, test, _ = read_images(tmp_path)
    assert main.classes == ("deep", "turned") and (main.pixels[0] == 100).all()
    assert np.array_equal(main.pixels[1], IMAGES.pixels[0, ::-1, ::-1])
    assert test.coded_as(main.classes).y.tolist() == [1]


def save_in(root, *folders):
    for folder in folders:
        (root / folder).mkdir(parents=True)
        Image.fromarray(IMAGES.pixels[0]).save(root / folder / "a.png")


@pytest.mark.parametrize(
    "folders, has_test, unused",
    [
        (["Training/owl", "Training/jay", "Testing/owl", "val/owl"], True, "val"),
        (["train/owl", "train/jay", "test/owl", "samples"], True, "samples"),
        (["train/owl", "train/jay", "test"], False, "test"),
    ],
)
def test_parts_are_not_taken_for_classes(tmp_path, folders, has_test, unused):
    save_in(tmp_path, *folders)
    with pytest.warns(UserWarning, match=f"Left out .*{unused}:"):
        main, test, _ = read_images(tmp_path)
    assert main.classes == ("jay", "owl") and len(main) == 2 and bool(test) == has_test


def test_a_class_can_be_called_train(tmp_path):
    save_in(tmp_path, "train/steam", "train/diesel", "bus")
    assert read_images(tmp_path).main.classes == ("bus", "train")


def test_a_drawing_on_a_clear_ground_stays_visible(tmp_path):
    drawing = np.zeros((32, 32, 4), np.uint8)
    drawing[:16, :, 3] = 255
    Image.fromarray(drawing).save(tmp_path / "a.png")
    pixels = read_images(tmp_path, labelled=False).main.pixels[0]
    assert (pixels[:16] == 0).all() and (pixels[16:] == 128).all()


def test_floats_just_over_1_keep_their_shades():
    assert from_arrays(np.array([[[0, 0.2, 1.03]]])).pixels.ravel().tolist() == [0, 51, 255]
    assert from_arrays(np.array([[[0, 51.0, 255]]])).pixels.ravel().tolist() == [0, 51, 255]
    assert from_arrays(np.array([[[False, True]]])).pixels.ravel().tolist() == [0, 255]


def test_subsets_are_the_published_ones():
    y = np.arange(50_000) % 10
    full = from_arrays(np.zeros((len(y), 1, 1), np.uint8), y)
    tail = long_tailed(full, 100)
    assert tail.counts.tolist() == [5000, 2997, 1796, 1077, 645, 387, 232, 139, 83, 50]
    rng = np.random.RandomState(0)
    for label in range(10):
        rng.shuffle(rows := np.flatnonzero(y == label))
    assert tail.names[-50:].tolist() == [f"images[{row}]" for row in rows[:50]]
    assert step_wise(full, 100).counts.tolist() == [5000] * 5 + [50] * 5
    assert len(long_tailed(from_arrays(full.pixels, np.arange(50_000) % 100), 100)) == 10_847
    rest, held = hold_out(tail, 0.1)
    assert held.counts[-1] == 5 and sorted([*rest.names, *held.names]) == sorted(tail.names)
    with pytest.raises(ValueError, match="from 1 to 5,000"):
        long_tailed(full, 6000)
