"""DINO's views with Albumentations and OpenCV in PyTorch's DataLoader. Its resize does not antialias."""

import os

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # it would look for a newer version on the network

import albumentations as A
import cv2
import measure as m
import numpy as np
import torch

cv2.setNumThreads(0)
JPEGS = [np.frombuffer(jpeg, np.uint8) for jpeg in m.jpegs()]


def view(size: int, area: tuple[float, float], blur: float, solarize: float = 0.0) -> A.Compose:
    return A.Compose(
        [
            A.RandomResizedCrop((size, size), area, interpolation=cv2.INTER_CUBIC),
            A.HorizontalFlip(),
            A.ColorJitter(0.4, 0.4, 0.2, 0.1, p=0.8),
            A.ToGray(p=0.2),
            A.GaussianBlur((9, 9), (0.1, 2.0), p=blur),
            A.Solarize(p=solarize),
            A.Normalize(),
        ]
    )


VIEWS = [view(224, (0.32, 1), 1.0), view(224, (0.32, 1), 0.1, 0.2), *[view(96, (0.05, 0.32), 0.5)] * 8]


class Images(torch.utils.data.Dataset):
    def __len__(self) -> int:
        return len(JPEGS) // 4

    def __getitem__(self, i: int) -> list[np.ndarray]:
        image = cv2.imdecode(JPEGS[i], cv2.IMREAD_COLOR_RGB)
        return [one(image=image)["image"].transpose(2, 0, 1) for one in VIEWS]


def build() -> m.Epoch:
    loader = torch.utils.data.DataLoader(
        Images(), m.BATCH, shuffle=True, num_workers=m.WORKERS, persistent_workers=True
    )
    return lambda: (m.first_view([one.numpy() for one in views]) for views in loader)


m.loader(build())
