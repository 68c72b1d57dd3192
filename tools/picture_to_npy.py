#!/usr/bin/env python3
"""Turns a picture into a classifier's input: float32 [1, 3, SIZE, SIZE], scaled as for ImageNet."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

MEAN = (0.485, 0.456, 0.406)
DEVIATION = (0.229, 0.224, 0.225)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("output", type=Path, help="the .npy file to write")
    parser.add_argument("--size", type=int, default=224)
    options = parser.parse_args()
    try:
        upright = ImageOps.exif_transpose(Image.open(options.picture)).convert("RGB")
        resized = upright.resize((options.size, options.size), Image.Resampling.BILINEAR)
        pixels = (np.asarray(resized) / 255 - MEAN) / DEVIATION
        np.save(options.output, pixels.transpose(2, 0, 1)[np.newaxis].astype(np.float32, order="C"))
    except (OSError, ValueError) as error:
        parser.exit(1, f"cannot convert {options.picture}: {error}\n")


if __name__ == "__main__":
    main()
