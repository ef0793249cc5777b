"""Reading images: folders, npz, IDX files and CIFAR's binary archive."""

import gzip
import re
import tarfile
import warnings
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from rarebird._progress import track
from rarebird._types import Array
from rarebird.data.atomic import PathLike
from rarebird.longtail.images import Images

FOLDER_SIDE = 32
_SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
}
_IDX_IMAGES = re.compile(r"images([-.])idx3(?=-ubyte(\.gz)?$)")
_CIFAR_FILE = re.compile(
    r"(data_batch_\d|test_batch|train|test)\.bin|(batches\.meta|fine_label_names)\.txt"
)
_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, tarfile.TarError)


class Shape(NamedTuple):
    """What to turn each image into. None keeps an array's own, and for files means 32 and RGB."""

    size: tuple[int, int] | None = None
    n_channels: int | None = None


class Source(NamedTuple):
    """What one path holds: its main images, a test part if it has one, and unreadable files."""

    main: Images
    test: Images | None = None
    damaged: tuple[str, ...] = ()


AS_STORED = Shape()


def read_images(path: PathLike, shape: Shape = AS_STORED, labelled: bool = True) -> Source:
    """Read a folder, an npz, IDX files or CIFAR's binary archive, into memory.

    Unless `labelled`, a folder's layout does not matter, and one image file will do. Files that
    cannot be decoded are left out, and named in warnings.
    """
    path = Path(path).expanduser()
    path.stat()
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    try:
        if path.suffix.lower() == ".npz":
            parts = _read_npz(path)
        elif idx := [file for file in files if _IDX_IMAGES.search(file.name)]:
            parts = _read_idx_files(idx)
        elif any(re.search(r"\.(tar|tar\.gz|tgz)$", file.name) for file in files if file == path):
            with tarfile.open(path) as archive:
                parts = _read_cifar(path, _archive_members(archive))
        elif cifar := [file for file in files if _CIFAR_FILE.fullmatch(file.name)]:
            parts = _read_cifar(path, {file.name: file.read_bytes() for file in cifar})
        else:
            return _read_folder(path, shape, labelled)
    except _DAMAGE as error:
        raise ValueError(f"{path} is truncated or damaged ({error}). Copy it again.") from None
    main, *test = (_reshaped(part, shape) for part in parts)
    if labelled and not main.classes:
        raise ValueError(f"{path} has images but no labels. Add y, y_train or an IDX labels file.")
    return Source(main, test[0] if test else None)


def from_arrays(pixels: Array, labels: Array | None = None, name: str = "images") -> Images:
    """Wrap grey or RGB images, channels first or last: bytes, or floats from 0 to 1."""
    pixels = np.asarray(pixels)
    if pixels.ndim == 3:
        pixels = pixels[..., None]
    elif pixels.ndim == 4 and pixels.shape[3] not in (1, 3):
        pixels = pixels.transpose(0, 2, 3, 1)
    if pixels.ndim != 4 or pixels.shape[3] not in (1, 3) or not pixels.size:
        raise ValueError(f"{name} must be (images, height, width), with 1 or 3 channels if any.")
    if pixels.dtype.kind not in "buif" or not 0 <= pixels.min() <= pixels.max() <= 255:
        raise ValueError(
            f"{name} must hold pixels from 0 to 255, or from 0 to 1, not standardised."
        )
    if pixels.dtype.kind in "bf":
        # Resampling leaves some values a little over 1.
        pixels = np.round(np.minimum(pixels, 1) * 255.0 if pixels.max() < 2 else pixels)
    pixels = np.require(pixels, np.uint8, ["C", "W"])
    names = np.array([f"{name}[{row}]" for row in range(len(pixels))])
    if labels is None:
        return Images(pixels, np.full(len(pixels), -1), (), names)
    labels = np.asarray(labels)
    if labels.shape not in ((len(pixels),), (len(pixels), 1)) or (labels != labels).any():
        raise ValueError(f"{name} needs one label for each of its {len(pixels):,} images.")
    if labels.dtype.kind == "f" and (labels % 1 == 0).all():
        labels = labels.astype(np.int64)
    classes, y = np.unique(labels.ravel(), return_inverse=True)
    return Images(pixels, y.astype(np.int64), tuple(classes.astype(str).tolist()), names)


def _read_npz(path: Path) -> list[Images]:
    keys = {"x_train": "y_train", "x": "y", "images": "labels", "x_test": "y_test"}
    with path.open("rb") as handle, np.lib.npyio.NpzFile(handle, allow_pickle=False) as file:
        names = {name.lower(): name for name in file.files}
        try:
            found = [
                (file[names[x]], file[names[y]] if y in names else None, f"{path}:{names[x]}")
                for x, y in keys.items()
                if x in names
            ]
        except ValueError as error:
            raise ValueError(f"{path} must hold plain arrays of numbers or text: {error}") from None
    if not found or len(found) > 1 + ("x_test" in names):
        raise ValueError(
            f"{path} holds {', '.join(names.values()) or 'nothing'}. Name its arrays x and y, or "
            "x_train, y_train, x_test and y_test."
        )
    return [from_arrays(*part) for part in found]


def _read_idx_files(files: list[Path]) -> list[Images]:
    parts: dict[bool, Images] = {}
    for file in files:
        is_test = bool(re.search("t10k|test", file.name))
        if is_test in parts:  # The same images, packed and unpacked, or another data set.
            raise ValueError(f"{file.parent} has several sets of IDX images. Name one file.")
        labels = file.with_name(_IDX_IMAGES.sub(r"labels\1idx1", file.name))
        y = _read_idx(labels, 1) if labels.exists() else None
        parts[is_test] = from_arrays(_read_idx(file, 3), y, str(file))
    return [parts[is_test] for is_test in sorted(parts)]


def _read_idx(path: Path, n_axes: int) -> Array:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    start = 4 + 4 * n_axes
    if content[:4] == bytes([0, 0, 8, n_axes]) and len(content) >= start:
        shape = np.frombuffer(content, ">u4", n_axes, 4)
        if shape.prod(dtype=float) == len(content) - start:
            return np.frombuffer(content, np.uint8, offset=start).reshape(shape)
    raise ValueError(f"{path} is not an IDX file of bytes, or is truncated. Copy it again.")


def _archive_members(archive: tarfile.TarFile) -> dict[str, bytes]:
    wanted = (m for m in archive if m.isfile() and _CIFAR_FILE.fullmatch(Path(m.name).name))
    return {Path(m.name).name: file.read() for m in wanted if (file := archive.extractfile(m))}


def _read_cifar(path: Path, members: dict[str, bytes]) -> list[Images]:
    listed = members.get("batches.meta.txt") or members.get("fine_label_names.txt") or b""
    titles, parts = listed.decode(errors="replace").split(), []
    for part, pattern in (("train", r"(data_batch_\d|train)\.bin"), ("test", r"test.*\.bin")):
        if names := sorted(name for name in members if re.fullmatch(pattern, name)):
            n_labels = 1 if "batch" in names[0] else 2  # CIFAR-100 has a coarse and a fine label.
            if short := [name for name in names if len(members[name]) % (n_labels + 3072)]:
                raise ValueError(f"{short[0]} in {path} is truncated. Copy it again.")
            content = b"".join(members[name] for name in names)
            records = np.frombuffer(content, np.uint8).reshape(-1, n_labels + 3072)
            pixels = records[:, n_labels:].reshape(-1, 3, 32, 32)
            read = from_arrays(pixels, records[:, n_labels - 1], f"{path}:{part}")
            classes = [titles[int(c)] if int(c) < len(titles) else c for c in read.classes]
            parts.append(Images(read.pixels, read.y, tuple(classes), read.names))
    if not parts:
        raise ValueError(f"{path} has no CIFAR .bin files. Use the binary version, not Python's.")
    return parts


def _read_folder(path: Path, shape: Shape, labelled: bool) -> Source:
    if not path.is_dir() and (labelled or path.suffix.lower() not in _SUFFIXES):
        raise ValueError(
            f"Cannot read images from {path}. Give a folder of class folders, an npz, IDX files "
            "or CIFAR's binary archive."
        )
    if not labelled:
        return _decode_all(path, _image_files(path) if path.is_dir() else [path], shape, None)
    folders = _subfolders(path)
    parts = {_PARTS[name]: folder for folder in folders if (name := folder.name.lower()) in _PARTS}
    # A class can be called "train" too, but it would lie among other classes, not other parts.
    if "train" in parts and _subfolders(parts["train"]) and (len(parts) > 1 or len(folders) == 1):
        return _read_parts(parts["train"], parts.get("test"), folders, shape)
    return _read_classes(path, shape)


def _read_parts(train: Path, test: Path | None, folders: list[Path], shape: Shape) -> Source:
    if test is not None and not _subfolders(test):
        test = None  # An unlabelled part, there to be scored later.
    if unused := [str(folder) for folder in folders if folder not in (train, test)]:
        warnings.warn(
            f"Left out {', '.join(unused)}: only the class folders in train and test are read.",
            stacklevel=2,
        )
    main = _read_classes(train, shape)
    if test is None:
        return main
    held = _read_classes(test, shape)
    return Source(main.main, held.main, main.damaged + held.damaged)


def _read_classes(path: Path, shape: Shape) -> Source:
    files = _image_files(path)
    inside = [file for file in files if file.parent != path]
    if files and not inside:
        raise ValueError(f"{path} has no class folders. Put each class's images in its own folder.")
    if len(inside) < len(files):
        loose = len(files) - len(inside)
        warnings.warn(f"Left out {loose:,} of {path}'s images: no class folder.", stacklevel=2)
    return _decode_all(path, inside, shape, [file.relative_to(path).parts[0] for file in inside])


def _visible(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def _subfolders(folder: Path) -> list[Path]:
    return [entry for entry in _visible(folder) if entry.is_dir()]


def _image_files(folder: Path) -> list[Path]:
    """List the images at any depth. Links to folders are followed at the top only."""
    found = [
        file
        for entry in _visible(folder)
        for file in (sorted(entry.rglob("*")) if entry.is_dir() else [entry])
        if not file.is_dir() and not any(p.startswith(".") for p in file.relative_to(folder).parts)
    ]
    if others := [file for file in found if file.suffix.lower() not in _SUFFIXES]:
        warnings.warn(
            f"Left out {len(others):,} of {folder}'s files, such as {others[0].name}, that are "
            "not JPEG, PNG, WebP, TIFF, BMP, GIF or PNM.",
            stacklevel=2,
        )
    return [file for file in found if file.suffix.lower() in _SUFFIXES]


def _decode_all(path: Path, files: list[Path], shape: Shape, labels: list[str] | None) -> Source:
    size, pixels, read, damaged = shape.size or (FOLDER_SIDE, FOLDER_SIDE), [], [], []
    # A name that is not valid Unicode could be written to no table and no model file.
    names = [str(file).encode(errors="backslashreplace").decode() for file in files]
    with track("Reading images", len(files)) as advance, ThreadPoolExecutor() as pool:
        decode = partial(_decode, size=size, n_channels=shape.n_channels or 3)
        for row, result in enumerate(pool.map(decode, files)):
            if isinstance(result, str):
                warnings.warn(f"{names[row]} cannot be read as an image ({result}).", stacklevel=2)
                damaged.append(names[row])
            else:
                pixels.append(result)
                read.append(row)
            advance()
    if not read:
        raise ValueError(f"Found no readable image in {path}.")
    whole = from_arrays(np.stack(pixels), None if labels is None else np.array(labels)[read])
    images = Images(whole.pixels, whole.y, whole.classes, np.array(names)[read])
    return Source(images, None, tuple(damaged))


def _decode(file: Path, size: tuple[int, int], n_channels: int) -> Array | str:
    """Return a file's pixels, or what is wrong with it."""
    try:
        with Image.open(file) as image:
            image.draft(None, (2 * max(size), 2 * max(size)))  # JPEG can decode at a small scale.
            return _fit(ImageOps.exif_transpose(image), size, n_channels)
    except UnidentifiedImageError:
        return "its format is not recognised"
    except Exception as error:  # Pillow's decoders raise many kinds for damaged bytes.
        return str(error) or type(error).__name__


def _fit(image: Image.Image, size: tuple[int, int], n_channels: int) -> Array:
    if image.mode.startswith("I"):  # Converting 16 bits would clip nearly everything to white.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:  # Grey shows a black drawing and a white one alike.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA"))
    image = ImageOps.fit(image.convert("RGB" if n_channels == 3 else "L"), size[::-1])
    return np.asarray(image).reshape(*size, n_channels)


def _reshaped(images: Images, shape: Shape) -> Images:
    _, height, width, n_channels = images.pixels.shape
    wanted = shape.size or (height, width), shape.n_channels or n_channels
    if wanted == ((height, width), n_channels):
        return images
    planes = images.pixels[..., 0] if n_channels == 1 else images.pixels
    pixels = np.stack([_fit(Image.fromarray(plane), *wanted) for plane in planes])
    return Images(pixels, images.y, images.classes, images.names)
