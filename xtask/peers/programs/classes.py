"""Classification with Pillow."""

import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import ConcatDataset, Dataset, default_collate, random_split
from torchvision import transforms as T
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

from .common import (
    BICUBIC,
    CLASSES,
    MEAN,
    SHUFFLED,
    STD,
    Loading,
    PathsAndLabels,
    Step,
    class_folders,
    crop_and_flip,
    labelled,
    program,
)


@program
def own_getitem(photos: list[Path], work: Path) -> Loading:
    """A list of paths, Pillow, and torchvision's v1 steps."""
    return PathsAndLabels(labelled(photos), crop_and_flip()), dict(SHUFFLED)


class IndexedFolder(ImageFolder):
    def __getitem__(self, index: int) -> Any:
        image, label = super().__getitem__(index)
        return image, label, index


@program
def folder_subclass(photos: list[Path], work: Path) -> Loading:
    """Feature extraction: a centre crop, in order, with each sample's index."""
    steps = T.Compose([T.Resize(256, BICUBIC), T.CenterCrop(224), T.ToTensor(), T.Normalize(MEAN, STD)])
    return IndexedFolder(class_folders(photos, work / "classes"), steps), {"batch_size": 32}


class Transformed(Dataset):
    def __init__(self, dataset: Any, transform: Step) -> None:
        self.dataset, self.transform = dataset, transform

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, index: int) -> Any:
        image, label = self.dataset[index]
        return self.transform(image), label


def seed_worker(worker: int) -> None:
    seed = torch.initial_seed() % 2**32
    random.seed(seed)
    np.random.seed(seed)


@program
def split_then_transform(photos: list[Path], work: Path) -> Loading:
    """Cross-validation: folds of a bare folder are joined, and a wrapper adds the steps. Workers are seeded by hand."""
    folder = ImageFolder(class_folders(photos, work / "classes"))
    folds = random_split(folder, [0.25] * 4, torch.Generator().manual_seed(0))
    steps = crop_and_flip()
    steps.transforms.insert(2, T.ColorJitter(0.2, 0.2, 0.2))
    return Transformed(ConcatDataset(folds), steps), SHUFFLED | {"worker_init_fn": seed_worker}


@program
def timm_rand_augment(photos: list[Path], work: Path) -> Loading:
    """A plain folder with timm's recipe for vision transformers."""
    from timm.data import create_transform

    steps = create_transform(
        224, True, auto_augment="rand-m9-mstd0.5-inc1", interpolation="bicubic", re_prob=0.25, re_mode="pixel"
    )
    return ImageFolder(class_folders(photos, work / "classes"), steps), dict(SHUFFLED)


class Preset:
    def __init__(self) -> None:
        self.steps = T.Compose(
            [
                T.RandomResizedCrop(176),
                T.RandomHorizontalFlip(),
                T.TrivialAugmentWide(interpolation=T.InterpolationMode.BILINEAR),
                T.PILToTensor(),
                T.ConvertImageDtype(torch.float32),
                T.Normalize(MEAN, STD),
                T.RandomErasing(0.1),
            ]
        )

    def __call__(self, image: Any) -> Any:
        return self.steps(image)


def collate_and_mix(mix: Step, samples: Sequence[Any]) -> Any:
    return mix(*default_collate(samples))


@program
def preset_and_mixing(photos: list[Path], work: Path) -> Loading:
    """A plain folder whose steps are held by a class of the program's, with mixup or cutmix in `collate_fn`."""
    mix = v2.RandomChoice([v2.MixUp(alpha=0.2, num_classes=CLASSES), v2.CutMix(alpha=1.0, num_classes=CLASSES)])
    folder = ImageFolder(class_folders(photos, work / "classes"), Preset())
    return folder, SHUFFLED | {"collate_fn": partial(collate_and_mix, mix)}


@program
def image_folder(photos: list[Path], work: Path) -> Loading:
    """A plain folder with the recipe of torchvision's own models."""
    bilinear = T.InterpolationMode.BILINEAR
    geometry = [T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.TrivialAugmentWide(interpolation=bilinear)]
    finish = [T.PILToTensor(), T.ConvertImageDtype(torch.float32), T.Normalize(MEAN, STD), T.RandomErasing(0.1)]
    folder = ImageFolder(class_folders(photos, work / "classes"), T.Compose(geometry + finish))
    return folder, SHUFFLED | {"batch_size": 64}
