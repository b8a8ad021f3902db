"""Name what a photograph shows, with ResNet-18 on the GPU."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from models.files import load
from models.resnet import ResNet
from numpy.typing import NDArray
from pictures import read_photo
from PIL import Image
from safetensors.numpy import load_file

import tensorpy as tp

MODEL = "timm/resnet18.a1_in1k"
# timm keeps ImageNet's class names in its library. This model's configuration lists them.
LABELS = "microsoft/resnet-50"
SHOWN = 5


def centre_crop(photo: Image.Image, settings: dict[str, Any]) -> NDArray[np.uint8]:
    """timm's evaluation crop: the short side is scaled to a little over the input size."""
    side = settings["input_size"][-1]
    short_side = int(side / settings["crop_pct"])
    box = []
    for length in photo.size:
        scaled = length * short_side // min(photo.size)
        start = round((scaled - side) / 2)
        box.append((start * length / scaled, (start + side) * length / scaled))
    (left, right), (top, bottom) = box
    method = Image.Resampling[settings["interpolation"].upper()]
    return np.asarray(photo.resize((side, side), method, (left, top, right, bottom)))


def normalise(pixels: NDArray[np.uint8], settings: dict[str, Any]) -> tp.Tensor:
    return (tp.tensor(pixels[None]) / 255 - settings["mean"]) / settings["std"]


def read_settings(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())["pretrained_cfg"]


def read_labels(path: Path) -> dict[str, str]:
    return json.loads(path.read_bytes())["id2label"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    parser.add_argument(
        "--weights",
        type=Path,
        metavar="FOLDER",
        help=f"holds model.safetensors and config.json of {MODEL}, and for the class names, "
        f"config.json of {LABELS} as labels.json; by default all are downloaded",
    )
    return parser.parse_args()


def find_labels(folder: Path | None) -> dict[str, str]:
    """A copy of the model's repository has no names. It still works, offline too."""
    if folder and (folder / "labels.json").exists():
        return load(LABELS, folder, "labels.json", read_labels)
    try:
        return load(LABELS, None, "config.json", read_labels)
    except SystemExit:
        print(f"showing class numbers: cannot get their names from {LABELS}", file=sys.stderr)
        return {}


def main() -> None:
    arguments = parse_arguments()
    photo, folder = read_photo(arguments.image), arguments.weights
    settings = load(MODEL, folder, "config.json", read_settings)
    model = load(MODEL, folder, "model.safetensors", lambda path: ResNet(load_file(path)))
    labels = find_labels(folder)

    logits = model(normalise(centre_crop(photo, settings), settings))[0]
    chances, classes = tp.top_k(tp.nn.softmax(logits), SHOWN)
    for chance, number in zip(chances.tolist(), classes.tolist(), strict=True):
        print(f"{chance:6.1%}  {labels.get(str(number), f'class {number}')}")


if __name__ == "__main__":
    try:
        main()
    except tp.DeviceError as error:
        sys.exit(f"tensorpy: {error}")
