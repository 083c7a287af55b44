"""What the programs find on their disks, and what several of them use. None of it draws from a global generator."""

import csv
import random
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image
from torch.utils.data import Dataset
from torchvision import transforms as T

Step = Callable[..., Any]
# A data set, and the loader's arguments but for `num_workers`.
Loading = tuple[Any, dict[str, Any]]
# It takes the photos and a folder for its lists, masks and links. One loop gives each photo once.
Program = Callable[[list[Path], Path], Loading]

PROGRAMS: dict[str, Program] = {}
CLASSES, IGNORED, TOKENS = 10, 255, 77
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BICUBIC, NEAREST = T.InterpolationMode.BICUBIC, T.InterpolationMode.NEAREST
SHUFFLED = {"batch_size": 32, "shuffle": True}


def program(function: Program) -> Program:
    PROGRAMS[function.__name__] = function
    return function


def labelled(photos: list[Path]) -> list[tuple[str, int]]:
    return [(str(photo), index % CLASSES) for index, photo in enumerate(photos)]


def caption(index: int) -> str:
    return f"photo {index} of a thing of kind {index % CLASSES}" + ", seen from nearby" * (index % 4)


def tokenize(text: str) -> list[int]:
    return [zlib.crc32(word.encode()) % 30_000 + 1 for word in text.split()][:TOKENS]


def padded_tokens(text: str) -> torch.Tensor:
    tokens = tokenize(text)
    return torch.tensor(tokens + [0] * (TOKENS - len(tokens)))


def class_folders(photos: list[Path], root: Path) -> Path:
    for index, photo in enumerate(photos):
        link = root / f"class{index % CLASSES}" / f"{index:06}{photo.suffix}"
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.is_symlink():
            link.symlink_to(photo.resolve())
    return root


def table(path: Path, header: Sequence[str], rows: Sequence[Any]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def rows_of(path: Path) -> list[dict[str, str]]:
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def objects(index: int, photo: Path) -> tuple[tuple[int, int], list[tuple[int, ...]]]:
    """The photo's size, and one to six made-up objects as (class, left, top, width, height)."""
    with Image.open(photo) as image:
        width, height = image.size
    draws, found = random.Random(index), []
    for _ in range(draws.randint(1, 6)):
        across, down = (max(2, int(side * draws.uniform(0.15, 0.6))) for side in (width, height))
        corner = draws.randint(0, width - across), draws.randint(0, height - down)
        found.append((draws.randint(1, CLASSES), *corner, across, down))
    return (width, height), found


def mask_files(photos: list[Path], root: Path) -> list[str]:
    root.mkdir(parents=True, exist_ok=True)
    paths = [root / f"{index:06}.png" for index in range(len(photos))]
    for index, (photo, path) in enumerate(zip(photos, paths, strict=True)):
        if not path.exists():
            (width, height), found = objects(index, photo)
            mask = np.zeros((height, width), np.uint8)
            for kind, left, top, across, down in found:
                cv2.ellipse(mask, ((left + across / 2, top + down / 2), (across, down), 0), kind, -1)
            Image.fromarray(mask).save(path)
    return [str(path) for path in paths]


def crop_and_flip() -> Step:
    return T.Compose([T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(MEAN, STD)])


class PathsAndLabels(Dataset):
    def __init__(self, samples: Sequence[Any], transform: Step) -> None:
        self.samples, self.transform = samples, transform

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> Any:
        path, label = self.samples[index]
        return self.transform(Image.open(path).convert("RGB")), label
