"""Writes docs/steps.md from the classes of `recfeed.transforms`, and has `recfeed preview` draw its pictures."""

import dataclasses
import inspect
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from recfeed import transforms as T

DOCS = Path(__file__).parents[2] / "docs"

OPENING = """\
# Steps

These are the steps of `recfeed.transforms`, which you give to an [`ImageLoader`](python.md#images) as a list. You
may also give it [the steps of torchvision or timm](augmenting.md).
Rust has the same steps as the variants of `Transform`.

A size is one number for a square, or `(height, width)`. A range is `(least, most)`, and a value is drawn from it
for each image. A `fill` is a level of grey from 0 to 255, or in most steps also `(red, green, blue)`.

Each picture shows a step on these six images of 48 by 64 pixels, and is drawn on black. `cargo xtask steps` writes
this page from the docstrings, and has `recfeed preview` draw the pictures.

![The six images as they are](steps/none.png)
"""

# The example of each step, or None where a picture would show nothing.
SECTIONS: dict[str, dict[str, str | None]] = {
    "Resizing": {
        "Resize": "Resize((30, 64))",
        "ResizeShort": "ResizeShort(32)",
        "ResizeKeepRatio": "ResizeKeepRatio(40, longest=1)",
        "Enlarge": "Enlarge(54)",
        "Fit": "Fit(40)",
        "Cover": "Cover((54, 30))",
    },
    "Cropping": {
        "Crop": "Crop(left=24, top=0, size=32)",
        "CenterCrop": "CenterCrop(32)",
        "CenterSquare": "CenterSquare()",
        "RandomCrop": "RandomCrop(32)",
        "CropOrPad": "CropOrPad((56, 32), fill=255)",
        "RandomResizedCrop": "RandomResizedCrop(48)",
        "RandomAreaCrop": "RandomAreaCrop(48)",
        "RandomSideCrop": "RandomSideCrop((20, 48))",
        "RandomBoxCrop": "RandomBoxCrop([BoxCrop(scale=(0.4, 0.9))])",
        "CropInPlace": "CropInPlace()",
    },
    "Padding, flipping and warping": {
        "Pad": "Pad(4, fill=255)",
        "PadSides": 'PadSides(left=8, top=8, mode="edge")',
        "RandomExpand": "RandomExpand(2, fill=127)",
        "FlipHorizontal": "FlipHorizontal(1)",
        "FlipVertical": "FlipVertical(1)",
        "Warp": "Warp(rotate=30, translate_x=0.2)",
        "Affine": "Affine(angles=(-30, 30), shear=0.2)",
    },
    "Colour and sharpness": {
        "ColorJitter": "ColorJitter(0.5, 0.5, 0.5, hue=0.2)",
        "Hsl": "Hsl(hue=90, lightness=40)",
        "PcaNoise": "PcaNoise(0.5)",
        "Grayscale": "Grayscale()",
        "Invert": "Invert()",
        "AutoContrast": "AutoContrast()",
        "Equalize": "Equalize()",
        "Solarize": "Solarize()",
        "Posterize": "Posterize(2)",
        "Sharpness": "Sharpness(8)",
        "GaussianBlur": "GaussianBlur((1, 3))",
        "LowResolution": "LowResolution((0.1, 0.3))",
    },
    "Policies": {
        "TrivialAugmentWide": "TrivialAugmentWide()",
        "RandAugment": "RandAugment(magnitude=15)",
        "AutoAugment": "AutoAugment()",
        "TimmAugment": "TimmAugment()",
    },
    "The numbers of the batch": {"Normalize": None, "RandomErasing": 'RandomErasing(1, value="noise")'},
    "Combining steps, and your own": {
        "Sometimes": "Sometimes(0.5, Invert())",
        "OneOf": "OneOf([Invert(), Grayscale()])",
        "Custom": None,
        "Transform": None,
    },
    "Arguments of steps": {"Filter": None, "BoxCrop": None},
}


def shown(default: object) -> str:
    if isinstance(default, tuple):
        return f"({', '.join(map(shown, default))}{',' * (len(default) == 1)})"
    if default in (T.Filter(), T.BoxCrop()):
        return f"{type(default).__name__}()"
    return f"{default:.4g}" if isinstance(default, float) else repr(default).replace("'", '"')


def entry(name: str, example: str | None) -> str:
    kind = getattr(T, name)
    arguments = [
        field.name if field.default is dataclasses.MISSING else f"{field.name}={shown(field.default)}"
        for field in dataclasses.fields(kind)
    ]
    text = f"### {name}\n\n`{name}({', '.join(arguments)})`\n\n{inspect.getdoc(kind)}\n"
    return text if example is None else f"{text}\n![{name}](steps/{name}.png) `{example}`\n"


def page() -> str:
    parts = [OPENING]
    for title, steps in SECTIONS.items():
        parts += [f"## {title}\n", *(entry(name, example) for name, example in steps.items())]
    return "\n".join(parts)


def as_json(step: T.Transform) -> object:
    if isinstance(step, T.Sometimes):
        return {"sometimes": {"probability": step.probability, "transform": as_json(step.transform)}}
    if isinstance(step, T.OneOf):
        return {"one_of": {"steps": [*map(as_json, step.steps)]}}
    return step._data()


def draw(name: str, steps: list[T.Transform], folder: str) -> None:
    is_on_numbers = any(isinstance(step, T.RandomErasing) for step in steps)
    frame = T.Fit((56, 72), enlarge=False)
    steps = [T.Cover((48, 64)), *([frame, T.Normalize.imagenet(), *steps] if is_on_numbers else [*steps, frame])]
    spec = {"transforms": [*map(as_json, steps)], "shuffle": True, "batch_size": 6}
    Path(folder, "spec.json").write_text(json.dumps(spec))
    recfeed(folder, "preview", "shapes.rec", "--spec", "spec.json", "--force", "-o", DOCS / f"steps/{name}.png")


def recfeed(folder: str, *words: object) -> None:
    subprocess.run(
        [sys.executable, "-m", "recfeed", *map(str, words)], cwd=folder, check=True, stdout=subprocess.DEVNULL
    )


if __name__ == "__main__":
    (DOCS / "steps.md").write_text(page(), encoding="utf-8")
    (DOCS / "steps").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        recfeed(scratch, "demo", ".")
        draw("none", [], scratch)
        for examples in SECTIONS.values():
            for step_name, code in examples.items():
                if code is not None:
                    draw(step_name, [eval(code, vars(T))], scratch)
