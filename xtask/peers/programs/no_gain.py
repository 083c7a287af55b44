"""Programs for which nothing can be recorded. They must lose nothing either."""

from pathlib import Path
from typing import Any

import torch
from PIL import ImageOps
from torch.utils.data import TensorDataset
from torchvision import transforms as T

from .common import SHUFFLED, Loading, PathsAndLabels, crop_and_flip, labelled, program


@program
def no_images(photos: list[Path], _: Path) -> Loading:
    """Rows of numbers, a hundred for each photo."""
    count = 100 * len(photos)
    return TensorDataset(torch.zeros(count, 64), torch.arange(count)), dict(SHUFFLED)


def darkest_first(image: Any) -> Any:
    return ImageOps.mirror(image) if image.getpixel((0, 0)) > image.getpixel((image.width - 1, 0)) else image


@program
def needs_pixels(photos: list[Path], _: Path) -> Loading:
    """Its first step looks at the pixels."""
    return PathsAndLabels(labelled(photos), T.Compose([darkest_first, crop_and_flip()])), dict(SHUFFLED)
