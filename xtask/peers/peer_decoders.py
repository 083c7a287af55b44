"""`train` in PyTorch's DataLoader on any format, with the library that the last argument names doing all the work."""

import io
import random
import sys

import cv2
import measure as m
import numpy as np
import torch
import torchvision
from PIL import Image
from torchvision.transforms import v2

CROP_AND_FLIP = v2.Compose([v2.RandomResizedCrop(m.SIZE, m.AREA, m.RATIO), v2.RandomHorizontalFlip()])
NORMALISE = v2.Compose([torch.Tensor.contiguous, v2.ToDtype(torch.float32), v2.Normalize(m.MEAN, m.STD, inplace=True)])
cv2.setNumThreads(0)


def with_pillow(file: bytearray) -> torch.Tensor:
    return v2.functional.pil_to_tensor(CROP_AND_FLIP(Image.open(io.BytesIO(file)).convert("RGB")))


def with_torchvision(file: bytearray) -> torch.Tensor:
    return CROP_AND_FLIP(torchvision.io.decode_image(torch.frombuffer(file, dtype=torch.uint8), "RGB"))


def with_opencv(file: bytearray) -> torch.Tensor:
    """It does not antialias."""
    image = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR_RGB)
    like_it = torch.from_numpy(image).permute(2, 0, 1)
    top, left, height, width = torchvision.transforms.RandomResizedCrop.get_params(like_it, m.AREA, m.RATIO)
    image = cv2.resize(image[top : top + height, left : left + width], (m.SIZE, m.SIZE))
    return torch.from_numpy(cv2.flip(image, 1) if random.random() < 0.5 else image).permute(2, 0, 1)


class Images(torch.utils.data.Dataset):
    def __init__(self) -> None:
        self.files = [*map(bytearray, m.jpegs())]
        self.load = {"pillow": with_pillow, "torchvision": with_torchvision, "opencv": with_opencv}[sys.argv[3]]

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> torch.Tensor:
        return NORMALISE(self.load(self.files[index]))


loader = torch.utils.data.DataLoader(Images(), m.BATCH, True, num_workers=m.WORKERS, persistent_workers=True)
m.loader(lambda: (batch.numpy() for batch in loader))
