"""OpenCV and Albumentations."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch.utils.data import Dataset

from .common import IGNORED, MEAN, SHUFFLED, STD, Loading, Step, labelled, mask_files, program, rows_of, table


class ScoredTable(Dataset):
    def __init__(self, path: Path, transform: Step) -> None:
        self.rows, self.transform = rows_of(path), transform

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Any:
        row = self.rows[index]
        image = cv2.cvtColor(cv2.imread(row["file"]), cv2.COLOR_BGR2RGB)
        image = self.transform(image=image)["image"].astype(np.float32).transpose(2, 0, 1)
        return torch.tensor(image), torch.tensor(int(row["target"]))


@program
def albumentations_classes(photos: list[Path], work: Path) -> Loading:
    """A competition's classifier: a CSV, `cv2.imread`, Albumentations, and a tensor made by hand."""
    import albumentations as A

    steps = [
        A.RandomResizedCrop((224, 224)),
        A.Transpose(),
        A.HorizontalFlip(),
        A.VerticalFlip(),
        A.Affine(scale=(0.9, 1.1), translate_percent=(-0.06, 0.06), rotate=(-15, 15)),
        A.HueSaturationValue(10, 20, 10),
        A.RandomBrightnessContrast(0.2, 0.2),
        A.CoarseDropout(),
        A.Normalize(MEAN, STD),
    ]
    path = table(work / "targets.csv", ("file", "target"), labelled(photos))
    return ScoredTable(path, A.Compose(steps)), dict(SHUFFLED)


class ArraysAndMasks(Dataset):
    def __init__(self, pairs: list[tuple[str, str]], transform: Step) -> None:
        self.pairs, self.transform = pairs, transform

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> Any:
        photo, mask = self.pairs[index]
        # The masks were drawn on the photos as they are stored.
        image = cv2.cvtColor(cv2.imread(photo, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION), cv2.COLOR_BGR2RGB)
        made = self.transform(image=image, mask=cv2.imread(mask, cv2.IMREAD_GRAYSCALE))
        return made["image"], made["mask"].long()


@program
def albumentations_masks(photos: list[Path], work: Path) -> Loading:
    """Segmentation: a photo and its mask go through one Albumentations pipeline."""
    import albumentations as A
    from albumentations.pytorch import ToTensorV2

    steps = [
        A.RandomScale((-0.5, 0.5), p=1),
        A.PadIfNeeded(320, 320, fill_mask=IGNORED),
        A.RandomCrop(320, 320),
        A.HorizontalFlip(),
        A.OneOf([A.RandomBrightnessContrast(), A.RandomGamma(), A.HueSaturationValue()], p=0.9),
        A.Normalize(MEAN, STD),
        ToTensorV2(),
    ]
    pairs = list(zip(map(str, photos), mask_files(photos, work / "masks"), strict=True))
    return ArraysAndMasks(pairs, A.Compose(steps)), SHUFFLED | {"batch_size": 16}
