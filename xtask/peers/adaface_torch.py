"""AdaFace's steps with OpenCV and torchvision, in PyTorch's DataLoader."""

import random

import cv2
import measure as m
import numpy as np
import torch
from torchvision.transforms import v2

JPEGS = [np.frombuffer(jpeg, np.uint8) for jpeg in m.jpegs()]
KERNELS = [cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_AREA, cv2.INTER_LANCZOS4]
CHANCE, SIDE = 0.2, 112
JITTER = v2.ColorJitter(0.5, 0.5, 0.5)
cv2.setNumThreads(0)


def crop_in_place(image: np.ndarray) -> np.ndarray:
    top, left, height, width = v2.RandomResizedCrop.get_params(torch.from_numpy(image[..., 0]), [0.2, 1], m.RATIO)
    kept, window = np.zeros_like(image), np.s_[top : top + height, left : left + width]
    kept[window] = image[window]
    return kept


def low_resolution(image: np.ndarray) -> np.ndarray:
    side = int(SIDE * random.uniform(0.2, 1))
    small = cv2.resize(image, (side, side), interpolation=random.choice(KERNELS))
    return cv2.resize(small, (SIDE, SIDE), interpolation=random.choice(KERNELS))


class Faces(torch.utils.data.Dataset):
    def __len__(self) -> int:
        return len(JPEGS)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        image = cv2.imdecode(JPEGS[index], cv2.IMREAD_COLOR_RGB)
        for step in (crop_in_place, low_resolution):
            if random.random() < CHANCE:
                image = step(image)
        tensor = torch.from_numpy(image).permute(2, 0, 1).contiguous()
        if random.random() < CHANCE:
            tensor = JITTER(tensor)
        if random.random() < 0.5:
            tensor = tensor.flip(2)
        return tensor.float().div_(127.5).sub_(1), index


loader = torch.utils.data.DataLoader(Faces(), m.BATCH, shuffle=True, num_workers=m.WORKERS, persistent_workers=True)
m.loader(lambda: (data.numpy() for data, _ in loader))
