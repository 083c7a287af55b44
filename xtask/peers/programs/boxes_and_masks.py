"""Boxes, masks and tensors with torchvision."""

import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils.data import Dataset
from torchvision import transforms as T
from torchvision import tv_tensors
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import functional as F
from torchvision.transforms import v2

from .common import (
    IGNORED,
    MEAN,
    NEAREST,
    SHUFFLED,
    STD,
    Loading,
    PathsAndLabels,
    Step,
    labelled,
    mask_files,
    objects,
    program,
)


class AnnotatedPhotos(Dataset):
    def __init__(self, path: Path, transform: Step) -> None:
        self.entries, self.transform = json.loads(path.read_text()), transform

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: int) -> Any:
        entry = self.entries[index]
        image = Image.open(entry["file"]).convert("RGB")
        boxes = tv_tensors.BoundingBoxes(entry["boxes"], format="XYWH", canvas_size=(image.height, image.width))
        return self.transform(image, {"boxes": boxes, "labels": torch.tensor(entry["labels"]), "image_id": index})


def collate_tuples(samples: Sequence[Any]) -> Any:
    return tuple(zip(*samples, strict=True))


@program
def v2_detection(photos: list[Path], work: Path) -> Loading:
    """Detection with v2 steps and boxes as `tv_tensors`. The images of a batch keep their different sizes."""
    entries = []
    for index, photo in enumerate(photos):
        _, found = objects(index, photo)
        boxes = [[float(number) for number in box] for _, *box in found]
        entries.append({"file": str(photo), "boxes": boxes, "labels": [kind for kind, *_ in found]})
    work.mkdir(parents=True, exist_ok=True)
    (work / "boxes.json").write_text(json.dumps(entries))
    steps = [
        v2.ConvertBoundingBoxFormat("XYXY"),
        v2.RandomIoUCrop(),
        v2.RandomShortestSize([320, 352, 384, 416], max_size=640),
        v2.RandomHorizontalFlip(),
        v2.ToImage(),
        v2.ToDtype(torch.float32, scale=True),
        v2.SanitizeBoundingBoxes(),
        v2.ToPureTensor(),
    ]
    arguments = SHUFFLED | {"batch_size": 8, "collate_fn": collate_tuples}
    return AnnotatedPhotos(work / "boxes.json", v2.Compose(steps)), arguments


class PhotosAndMasks(Dataset):
    def __init__(self, pairs: list[tuple[str, str]], side: int) -> None:
        self.pairs, self.side = pairs, side

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> Any:
        photo, mask = self.pairs[index]
        image, mask = Image.open(photo).convert("RGB"), Image.open(mask)
        shorter = random.randint(self.side // 2, self.side * 2)
        image, mask = F.resize(image, shorter), F.resize(mask, shorter, NEAREST)
        if random.random() < 0.5:
            image, mask = F.hflip(image), F.hflip(mask)
        if min(image.size) < self.side:
            border = [0, 0, max(self.side - image.width, 0), max(self.side - image.height, 0)]
            image, mask = F.pad(image, border), F.pad(mask, border, fill=IGNORED)
        window = T.RandomCrop.get_params(image, (self.side, self.side))
        image, mask = F.crop(image, *window), F.crop(mask, *window)
        image = F.normalize(F.convert_image_dtype(F.pil_to_tensor(image)), MEAN, STD)
        return image, torch.as_tensor(np.array(mask), dtype=torch.int64)


def stack_padded(tensors: Sequence[torch.Tensor], fill: int) -> torch.Tensor:
    height, width = (max(tensor.shape[axis] for tensor in tensors) for axis in (-2, -1))
    batch = tensors[0].new_full((len(tensors), *tensors[0].shape[:-2], height, width), fill)
    for row, tensor in zip(batch, tensors, strict=True):
        row[..., : tensor.shape[-2], : tensor.shape[-1]].copy_(tensor)
    return batch


def collate_padded(samples: Sequence[Any]) -> Any:
    images, masks = zip(*samples, strict=True)
    return stack_padded(images, 0), stack_padded(masks, IGNORED)


@program
def paired_functional(photos: list[Path], work: Path) -> Loading:
    """Segmentation by hand: each draw is applied to photo and mask, and `collate_fn` copies into a padded batch."""
    pairs = list(zip(map(str, photos), mask_files(photos, work / "masks"), strict=True))
    return PhotosAndMasks(pairs, 320), SHUFFLED | {"batch_size": 16, "collate_fn": collate_padded}


class DecodedTensors(PathsAndLabels):
    def __getitem__(self, index: int) -> Any:
        path, label = self.samples[index]
        return self.transform(decode_image(path, ImageReadMode.RGB)), label


@program
def tensor_decode(photos: list[Path], work: Path) -> Loading:
    """No Pillow: torchvision decodes, and v2 steps work on tensors of bytes."""
    geometry = [v2.RandomResizedCrop(224, antialias=True), v2.RandomHorizontalFlip()]
    steps = v2.Compose([*geometry, v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)])
    return DecodedTensors(labelled(photos), steps), dict(SHUFFLED)
