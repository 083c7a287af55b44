"""One torchvision script over a folder, with the `DataLoader` of the module that the last argument names."""

import importlib
import sys
import tempfile
from pathlib import Path

import measure as m
import torch
from torchvision import transforms
from torchvision.datasets import ImageFolder

BILINEAR = transforms.InterpolationMode.BILINEAR
RECIPE = transforms.Compose(
    [
        transforms.RandomResizedCrop(224, interpolation=BILINEAR),
        transforms.RandomHorizontalFlip(),
        transforms.TrivialAugmentWide(interpolation=BILINEAR),
        transforms.PILToTensor(),
        transforms.ConvertImageDtype(torch.float32),
        transforms.Normalize([mean / 255 for mean in m.MEAN], [std / 255 for std in m.STD]),
        transforms.RandomErasing(0.1),
    ]
)


class Subclass(ImageFolder):
    """It takes the general way."""


with tempfile.TemporaryDirectory() as root:
    for number, jpeg in enumerate(m.jpegs()):
        Path(root, str(number % 10)).mkdir(exist_ok=True)
        Path(root, str(number % 10), f"{number}.jpg").write_bytes(jpeg)
    dataset = (ImageFolder if m.WORKLOAD == "image-folder" else Subclass)(root, RECIPE)
    loader = importlib.import_module(sys.argv[3]).DataLoader(dataset, m.BATCH, shuffle=True, num_workers=m.WORKERS)
    m.loader(lambda: (images.numpy() for images, _ in loader))
