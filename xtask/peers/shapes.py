"""Captioned photos into batches by aspect ratio. The last argument is `recfeed` or `pillow`."""

import math
import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import measure as m
import torch
from PIL import Image
from torchvision.transforms import functional

import recfeed
from recfeed import transforms as T

FOLDER, BATCH = m.REC, 16
SHAPES = [(512, 512), (448, 576), (576, 448), (384, 640), (640, 384), (320, 768), (768, 320)]


class Captioned(torch.utils.data.Dataset):
    def __init__(self) -> None:
        self.paths = sorted(FOLDER.glob("*.jpg"))
        ratios = [image.height / image.width for image in map(Image.open, self.paths)]
        self.shapes = [min(SHAPES, key=lambda shape: abs(math.log(shape[0] / shape[1] / ratio))) for ratio in ratios]

    def __getitem__(self, index: int) -> dict[str, Any]:
        image = Image.open(self.paths[index]).convert("RGB")
        height, width = self.shapes[index]
        scale = max(height / image.height, width / image.width)
        scaled = image.resize((round(image.width * scale), round(image.height * scale)), Image.BILINEAR)
        scaled = functional.hflip(scaled) if random.random() < 0.5 else scaled
        top, left = (scaled.height - height) // 2, (scaled.width - width) // 2
        pixels = functional.to_tensor(scaled.crop((left, top, left + width, top + height)))
        return {
            "pixels": functional.normalize(pixels, [0.5], [0.5], inplace=True),
            "txt": self.paths[index].with_suffix(".txt").read_text().strip(),
            "original_size": torch.tensor([image.height, image.width]),
            "crop_corner": torch.tensor([top, left]),
        }


class ByShape:
    def __init__(self, shapes: list[tuple[int, int]]) -> None:
        self.shapes = shapes

    def __iter__(self) -> Iterator[list[int]]:
        waiting = defaultdict(list)
        for index in random.sample(range(len(self.shapes)), len(self.shapes)):
            waiting[self.shapes[index]].append(index)
            if len(waiting[self.shapes[index]]) == BATCH:
                yield waiting.pop(self.shapes[index])
        yield from waiting.values()


if sys.argv[3] == "pillow":
    dataset = Captioned()
    theirs = torch.utils.data.DataLoader(
        dataset, batch_sampler=ByShape(dataset.shapes), num_workers=m.WORKERS, persistent_workers=True
    )
    m.loader(lambda: (batch["pixels"].numpy() for batch in theirs))
else:
    steps = [T.FlipHorizontal(), T.Normalize(127.5, 127.5)]
    extras = ["txt", "original_size", "crop_corner"]
    ours = recfeed.ImageLoader(
        FOLDER, None, BATCH, True, transforms=steps, shapes=SHAPES, extras=extras, threads=m.WORKERS
    )
    m.loader(lambda: (batch.data for batch in ours))
