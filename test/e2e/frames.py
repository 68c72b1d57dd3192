"""Pictures as a camera would lay them out, and a small classifier to give them to."""

import platform
import struct
import subprocess
from dataclasses import dataclass

import numpy as np
from onnx_graphs import Graph
from PIL import Image

FORMATS = ["RGB", "BGR", "RGBA", "BGRA", "RGBX", "BGRX", "GREY"]
FORMATS += ["NV12", "NV21", "I420", "YUV_420_888", "YUYV"]
# The shares of red and blue in luma, and whether the range is limited.
ENCODINGS = [(0.299, 0.114, 0), (0.299, 0.114, 1), (0.2126, 0.0722, 0), (0.2126, 0.0722, 1)]
HEIGHT, WIDTH = 40, 52
LABELS = ["plain", '*/ "a" %s NAME ??/ {0}', "Blätter\\", "🍅"]
MEAN, DEVIATION = (0.4, 0.5, 0.6), (0.2, 0.25, 0.3)
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]


def classifier(folder, *options, batch=1):
    """The arguments that name a model which looks at every pixel, with its preprocessing."""
    g = Graph()
    flat = g.Flatten(g.feed(g.weights(1, 3, HEIGHT, WIDTH), [batch, 3, HEIGHT, WIDTH]))
    shape = (3 * HEIGHT * WIDTH, len(LABELS))
    g.MatMul(flat, np.random.default_rng(0).standard_normal(shape, np.float32) / 50)
    (folder / "labels.txt").write_text("\n".join(LABELS), encoding="utf-8")
    return [
        g.save(folder),
        f"--labels={folder}/labels.txt",
        "--mean={},{},{}".format(*MEAN),
        "--deviation={},{},{}".format(*DEVIATION),
        *(options or ["--resize=stretch", "--filter=bilinear"]),
    ]


def build(source, folder, machine):
    """Links a C program with the folder's libnet.a. Gives the command that runs it."""
    system = "linux-gnueabihf" if machine == "arm" else "linux-gnu"
    compiler = [f"{machine}-{system}-gcc", *STRICT, "-I.", "-static"]
    subprocess.run([*compiler, source, "libnet.a", "-lm", "-lpthread"], cwd=folder, check=True)
    return [*([] if machine == platform.machine() else [f"qemu-{machine}"]), folder / "a.out"]


def noise(height, width, channels=3):
    return np.random.default_rng(height + width).integers(0, 256, (height, width, channels), "u1")


def blurred(height, width, seed=0):
    """Colours that change slowly, and so survive subsampling."""
    coarse = Image.fromarray(noise(3, 4 + seed)[:, :4])
    return np.asarray(coarse.resize((width, height), Image.Resampling.BILINEAR))


def to_yuv(rgb, encoding=0, chroma_rows=2):
    """Three planes, by the standards' forward equations."""
    red, blue, limited = ENCODINGS[encoding]
    y = rgb @ [red, 1 - red - blue, blue]
    planes = [y * 219 / 255 + 16 if limited else y]
    for difference in (rgb[..., 2] - y) / (1 - blue), (rgb[..., 0] - y) / (1 - red):
        even = np.pad(difference, [(0, -len(y) % chroma_rows), (0, y.shape[1] % 2)], "edge")
        mean = even.reshape(-1, chroma_rows, even.shape[1] // 2, 2).mean((1, 3))
        planes.append(128 + mean * (112 / 255 if limited else 0.5))
    return [plane.round().clip(0, 255).astype(np.uint8) for plane in planes]


@dataclass
class Frame:
    """A `net_picture`, whose planes are offsets into `data`."""

    format: int
    width: int
    height: int
    data: bytes
    offsets: tuple = (0, -1, -1)
    row_strides: tuple = (0, 0, 0)
    chroma_pixel_stride: int = 0
    yuv_encoding: int = 0
    rotation: int = 0
    mirror: int = 0

    def request(self):
        """What programs/pictures.c reads."""
        fields = [self.format, self.width, self.height, self.chroma_pixel_stride, self.yuv_encoding]
        fields += [self.rotation, self.mirror, *self.offsets, *self.row_strides, len(self.data)]
        return struct.pack("<14i", *fields) + self.data


def frame(name, *planes, padding=0, **fields):
    """With `padding`, each plane is located, and its rows are padded but for the last."""
    height, width = planes[0].shape[:2]
    data, offsets, strides = b"", [0, -1, -1], [0, 0, 0]
    for index, plane in enumerate(planes):
        if padding:
            offsets[index], strides[index] = len(data), plane[0].size + padding
        data += (b"\xa5" * padding).join(row.tobytes() for row in plane)
    usual = {"width": width, "height": height, "offsets": offsets, "row_strides": strides}
    return Frame(FORMATS.index(name) + 1, data=data, **usual | fields)
