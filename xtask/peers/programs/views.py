"""Several views of one photo."""

import random
from pathlib import Path
from typing import Any

from PIL import ImageFilter, ImageOps
from torchvision import transforms as T
from torchvision.datasets import ImageFolder

from .common import BICUBIC, MEAN, SHUFFLED, STD, Loading, Step, class_folders, program


class Blur:
    def __init__(self, chance: float) -> None:
        self.chance = chance

    def __call__(self, image: Any) -> Any:
        if random.random() >= self.chance:
            return image
        return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2.0)))


class Solarize:
    def __init__(self, chance: float) -> None:
        self.chance = chance

    def __call__(self, image: Any) -> Any:
        return ImageOps.solarize(image) if random.random() < self.chance else image


class Views:
    def __init__(self, views: list[Step]) -> None:
        self.views = views

    def __call__(self, image: Any) -> Any:
        return [view(image) for view in self.views]


def view(crop: Step, blur: float, solarize: float = 0.0) -> Step:
    colours = [T.RandomApply([T.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8), T.RandomGrayscale(0.2)]
    own = [Blur(blur), Solarize(solarize)]
    return T.Compose([crop, *colours, *own, T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(MEAN, STD)])


@program
def two_crops(photos: list[Path], work: Path) -> Loading:
    """Contrastive learning: two views, with hand-written blur and solarization."""
    crop = T.RandomResizedCrop(224, (0.2, 1.0))
    views = Views([view(crop, 1.0), view(crop, 0.1, 0.2)])
    return ImageFolder(class_folders(photos, work / "classes"), views), dict(SHUFFLED)


@program
def multi_crop(photos: list[Path], work: Path) -> Loading:
    """Self-distillation: two large views and eight small ones."""
    large = T.RandomResizedCrop(224, (0.4, 1.0), interpolation=BICUBIC)
    small = T.RandomResizedCrop(96, (0.05, 0.4), interpolation=BICUBIC)
    views = Views([view(large, 1.0), view(large, 0.1, 0.2)] + [view(small, 0.5)] * 8)
    return ImageFolder(class_folders(photos, work / "classes"), views), SHUFFLED | {"batch_size": 16}
