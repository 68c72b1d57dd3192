"""The calls of a compiled classifier that take a picture."""

import ctypes
import functools
import json
import platform
import subprocess
from dataclasses import replace

import frames
import numpy as np
import pytest
from frames import HEIGHT, LABELS, WIDTH, blurred, frame, noise, to_yuv
from harness import ROOT
from PIL import ExifTags, Image

HOST = platform.machine()
TARGETS = {"x86_64": "x86-64-linux", "aarch64": "aarch64-linux", "arm": "armv7-linux"}
CROP = ("--resize=crop", "--crop-fraction=0.875", "--filter=bicubic", "--multi-label")
# A rotation and a mirroring for each of EXIF's orientations.
TURNS = [(0, 0), (0, 1), (180, 0), (180, 1), (90, 1), (90, 0), (270, 1), (270, 0)]
SIZES = [(1, 1), (2, 3), (HEIGHT, WIDTH), (33, 301), (257, 130), (480, 640), (700, 5), (19, 17)]
ANSWER = np.dtype(
    [
        ("statuses", "i4", 2),
        ("best", "i4"),
        ("probabilities", "f4", len(LABELS)),
        ("input", "f4", (3, HEIGHT, WIDTH)),
    ]
)


@pytest.fixture(scope="module")
def library(graft, tmp_path_factory):
    """`library(machine, *options)` is its folder, and the command for programs/pictures.c."""

    @functools.cache
    def build(machine=HOST, *options):
        folder = tmp_path_factory.mktemp("pictures")
        model = frames.classifier(folder, *options)
        graft("compile", *model, "--name=net", f"--target={TARGETS[machine]}", "-o", folder)
        return folder, frames.build(ROOT / "test/e2e/programs/pictures.c", folder, machine)

    return build


def attempt(command, pictures, threads=1):
    requests = b"".join(picture.request() for picture in pictures)
    return np.frombuffer(subprocess.check_output([*command, str(threads)], input=requests), ANSWER)


def answers(command, pictures, threads=1):
    given = attempt(command, pictures, threads)
    assert len(given) == len(pictures) and not given["statuses"].any()
    return given


def levels(answer):
    """The prepared input, as pixels again."""
    return ((np.moveaxis(answer["input"], -3, -1) * frames.DEVIATION + frames.MEAN) * 255).round()


def resized(pixels):
    return np.asarray(Image.fromarray(pixels).resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR))


@pytest.mark.parametrize("options", [(), CROP])
def test_probabilities_are_those_of_predict(graft, library, options, tmp_path):
    folder, command = library(HOST, *options)
    pictures, files = [], []
    for height, width in SIZES:
        for orientation, (rotation, mirror) in enumerate(TURNS, 1):
            name = "RGBA" if orientation == 1 + height % 8 else "RGB"
            pixels = noise(height, width, len(name))
            exif = Image.Exif()
            exif[ExifTags.Base.Orientation] = orientation
            files.append(tmp_path / f"{len(files)}.png")
            Image.fromarray(pixels).save(files[-1], exif=exif, compress_level=0)
            pictures.append(frame(name, pixels, rotation=rotation, mirror=mirror))
    predictions = json.loads(graft("predict", folder, *files, "--top=4", "--json").stdout)
    for answer, prediction in zip(answers(command, pictures), predictions, strict=True):
        expected = {row["name"]: row["confidence"] for row in prediction["classes"]}
        probabilities = dict(zip(LABELS, answer["probabilities"], strict=True))
        assert probabilities == pytest.approx(expected, abs=1e-6), prediction["picture"]
        assert LABELS[answer["best"]] == prediction["classes"][0]["name"]


def test_the_input_is_what_pillow_makes_up_to_the_longest_side(library):
    pictures = [noise(*size) for size in [*SIZES, (16384, 3), (3, 16384)]]
    given = answers(library()[1], [frame("RGB", pixels) for pixels in pictures])
    assert np.abs(levels(given) - [resized(pixels) for pixels in pictures]).max() <= 1


def rgb_layouts(rgb, padding):
    junk = noise(*rgb.shape[:2], 1)
    orders = {"RGB": rgb, "BGR": rgb[..., ::-1]}
    orders |= {f"{name}X": np.dstack([pixels, junk]) for name, pixels in orders.items()}
    orders |= {f"{name}A": np.dstack([orders[name], junk | 255]) for name in ("RGB", "BGR")}
    return [frame(name, pixels, padding=padding) for name, pixels in orders.items()]


def yuv_layouts(rgb, padding, encoding=0):
    """All but the last hold the same samples."""
    make = functools.partial(frame, padding=padding, yuv_encoding=encoding)
    y, u, v = to_yuv(rgb, encoding)
    layouts = [make("I420", y, u, v), make("NV12", y, np.dstack([u, v]))]
    layouts.append(make("NV21", y, np.dstack([v, u])))
    android = functools.partial(make, "YUV_420_888", y, padding=padding + 1)
    for stride in 1, 2, 3:
        apart = [plane.repeat(stride, 1)[:, : (u.shape[1] - 1) * stride + 1] for plane in (u, v)]
        layouts.append(android(*apart, chroma_pixel_stride=stride))
    for planes, shifts in [([u, v], (0, 1)), ([v, u], (1, 0))]:
        views = android(np.dstack(planes), chroma_pixel_stride=2)
        layouts.append(replace(views, offsets=(0, *(views.offsets[1] + by for by in shifts))))
        views.row_strides[2] = views.row_strides[1]
    y, u, v = to_yuv(rgb, encoding, chroma_rows=1)
    pairs = np.pad(y, [(0, 0), (0, y.shape[1] % 2)])
    packed = np.dstack([pairs[:, ::2], u, pairs[:, 1::2], v])
    return [*layouts, make("YUYV", packed, width=y.shape[1])]


@pytest.mark.parametrize("padding", [0, 13])
def test_layouts_of_one_picture_give_one_input(library, padding):
    _, command = library()
    for size in SIZES:
        rgb = noise(*size)
        grey = [frame("GREY", rgb[..., 0], padding=padding), frame("RGB", rgb[..., [0, 0, 0]])]
        for layouts in rgb_layouts(rgb, padding), yuv_layouts(rgb, padding)[:-1], grey:
            first, *others = answers(command, layouts)
            assert all(other == first for other in others), size


@pytest.mark.parametrize("encoding", range(4))
def test_yuv_gives_the_colours_that_were_encoded(library, encoding):
    for size in (480, 640), (301, 203):
        rgb = blurred(*size)
        for rotation in 0, 270:
            layouts = [replace(one, rotation=rotation) for one in yuv_layouts(rgb, 0, encoding)]
            error = levels(answers(library()[1], layouts)) - resized(np.rot90(rgb, -rotation // 90))
            assert np.abs(error).max() <= 3 and np.abs(error).mean((1, 2, 3)).max() < 0.6


def test_chroma_is_as_if_repeated_for_its_pixels(library):
    for size in SIZES:
        y, u, v = to_yuv(64 + noise(*size) // 3)
        whole = [plane.repeat(2, 0).repeat(2, 1)[: size[0], : size[1]] for plane in (u, v)]
        ycbcr = Image.merge("YCbCr", [Image.fromarray(plane) for plane in (y, *whole)])
        [given] = levels(answers(library()[1], [frame("I420", y, u, v)]))
        assert np.abs(given - resized(np.asarray(ycbcr.convert("RGB")))).max() <= 4, size


@pytest.mark.parametrize(
    ("machine", "processor", "threads"),
    [
        (HOST, None, 2),
        (HOST, None, 19),
        ("x86_64", "Haswell", 1),
        ("aarch64", "cortex-a53", 2),
        ("arm", "cortex-a7", 2),
    ],
)
def test_processors_and_threads_agree(library, machine, processor, threads):
    rgb = noise(75, 131)
    layouts = [*rgb_layouts(rgb, 3), *yuv_layouts(rgb, 0, 3), frame("BGRA", noise(9, 21, 4))]
    pictures = [
        replace(layout, rotation=TURNS[index % 8][0], mirror=TURNS[index % 8][1])
        for index, layout in enumerate(layouts)
    ]
    program = library(machine)[1][-1]
    emulator = [f"qemu-{machine}", "-cpu", processor] if processor else []
    given, expected = (
        answers([*emulator, program], pictures, threads),
        answers(library()[1], pictures),
    )
    assert np.array_equal(given["input"], expected["input"])
    assert given["probabilities"] == pytest.approx(expected["probabilities"], abs=1e-5)


def test_bad_pictures_are_refused_and_change_nothing(library):
    folder, command = library()
    rgb, i420 = frame("RGB", noise(6, 8)), frame("I420", *to_yuv(noise(6, 8)), padding=1)
    android = replace(i420, format=frames.FORMATS.index("YUV_420_888") + 1, chroma_pixel_stride=1)
    refused = {
        b"NULL": [replace(rgb, offsets=(-1, 0, 0)), replace(android, offsets=(0, 0, -1))],
        b"format": [replace(rgb, format=code) for code in (-1, 0, 13)],
        b"encoding": [replace(i420, yuv_encoding=code) for code in (-1, 4)],
        b"width": [replace(rgb, width=side) for side in (-1, 0, 16385)],
        b"height": [replace(rgb, height=side) for side in (-1, 0, 16385)],
        b"row stride": [
            *(replace(rgb, row_strides=(stride, 0, 0)) for stride in (8, 23, -24)),
            replace(i420, row_strides=(9, 5, 3)),
        ],
        b"pixel stride": [replace(android, chroma_pixel_stride=stride) for stride in (0, 5)],
        b"rotation": [replace(rgb, rotation=degrees) for degrees in (-90, 1, 45, 360)],
    }
    describe = ctypes.CDLL(folder / "libnet.so").net_error_string
    describe.restype = ctypes.c_char_p
    for cause, pictures in refused.items():
        *refusals, afterwards = attempt(command, [*pictures, android])
        for answer in refusals:
            assert all(cause in describe(int(status)) for status in answer["statuses"])
            assert not answer["probabilities"].any() and not answer["input"].any()
        assert not afterwards["statuses"].any()
    assert describe(99) == b"unknown status"


def test_a_library_with_several_batch_sizes_uses_the_entry_for_one(graft, library, tmp_path):
    model = frames.classifier(tmp_path, batch="batch")
    graft("compile", *model, "--dim=batch=3,1", "--name=net", "-o", tmp_path)
    command = frames.build(ROOT / "test/e2e/programs/pictures.c", tmp_path, HOST)
    pictures = [frame("RGB", noise(30, 40))]
    expected = answers(library()[1], pictures)["probabilities"]
    assert answers(command, pictures)["probabilities"] == pytest.approx(expected, abs=1e-5)


def test_labels_stay_text(library):
    label = ctypes.CDLL(library()[0] / "libnet.so").net_label
    label.restype = ctypes.c_char_p
    assert [label(index) for index in range(-1, 5)] == [None, *map(str.encode, LABELS), None]


def test_which_libraries_have_the_calls(graft, tmp_path):
    def calls(*arguments):
        graft("compile", *arguments, "--name=net", "-o", tmp_path / "out")
        listing = subprocess.check_output(
            ["nm", "-gj", "--defined-only", tmp_path / "out/libnet.a"]
        )
        symbols = listing.decode().split()
        assert all(symbol.startswith("net_") for symbol in symbols)
        subprocess.run(
            ["g++", "-Wall", "-Werror", "-fsyntax-only", tmp_path / "out/net.h"], check=True
        )
        declared = (tmp_path / "out/net.h").read_text()
        found = {call for call in every if f"net_{call}" in symbols}
        assert found == {call for call in every if f"net_{call}(" in declared}
        return found

    every = {"label", "prepare_picture", "classify_picture"}
    model = frames.classifier(tmp_path, batch="batch")
    assert calls(*model, "--dim=batch=2,1") == every
    assert calls(*model, "--dim=batch=2") == {"label", "prepare_picture"}
    assert not calls(model[0], "--dim=batch=1")
    assert b"icture" not in (tmp_path / "out/libnet.a").read_bytes()
