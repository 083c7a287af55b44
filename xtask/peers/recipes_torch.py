"""The recipes in PyTorch's DataLoader with torchvision's v2 transforms, on uint8 tensors."""

import measure as m
import torch
from torchvision import io
from torchvision.transforms import v2

JPEGS = [torch.frombuffer(bytearray(jpeg), dtype=torch.uint8) for jpeg in m.jpegs()]
BILINEAR, BICUBIC = v2.InterpolationMode.BILINEAR, v2.InterpolationMode.BICUBIC
FINISH = [
    torch.Tensor.contiguous,
    v2.ToDtype(torch.float32, scale=True),
    v2.Normalize([mean / 255 for mean in m.MEAN], [std / 255 for std in m.STD], inplace=True),
]


def crop(size: int, area: tuple[float, float], kernel: v2.InterpolationMode) -> list[v2.Transform]:
    return [v2.RandomResizedCrop(size, area, interpolation=kernel), v2.RandomHorizontalFlip()]


def dino_view(size: int, area: tuple[float, float], blur: float, solarize: float = 0.0) -> v2.Compose:
    return v2.Compose(
        [
            *crop(size, area, BICUBIC),
            v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
            v2.RandomGrayscale(0.2),
            v2.RandomApply([v2.GaussianBlur(9, (0.1, 2.0))], blur),
            v2.RandomSolarize(128, solarize),
            *FINISH,
        ]
    )


VIEWS = {
    "trivial": [
        v2.Compose(
            [
                *crop(224, m.AREA, BILINEAR),
                v2.TrivialAugmentWide(interpolation=BILINEAR),
                *FINISH,
                v2.RandomErasing(0.1, inplace=True),
            ]
        )
    ],
    "deit": [
        v2.Compose(
            [
                *crop(224, m.AREA, BICUBIC),
                v2.RandAugment(2, 9, interpolation=BILINEAR),
                *FINISH,
                v2.RandomErasing(0.25, value="random", inplace=True),
            ]
        )
    ],
    "dino": [
        dino_view(224, (0.32, 1), 1.0),
        dino_view(224, (0.32, 1), 0.1, 0.2),
        *[dino_view(96, (0.05, 0.32), 0.5)] * 8,
    ],
}[m.WORKLOAD]
MIX = v2.RandomChoice(
    [v2.MixUp(alpha=0.2 if m.WORKLOAD == "trivial" else 0.8, num_classes=1000), v2.CutMix(alpha=1.0, num_classes=1000)]
)


class Images(torch.utils.data.Dataset):
    def __len__(self) -> int:
        return len(JPEGS) // (4 if m.WORKLOAD == "dino" else 1)

    def __getitem__(self, i: int) -> tuple[list[torch.Tensor], int]:
        image = io.decode_jpeg(JPEGS[i], io.ImageReadMode.RGB)
        return [view(image) for view in VIEWS], i % 1000


def collate(samples: list[tuple[list[torch.Tensor], int]]) -> list[torch.Tensor]:
    views, labels = torch.utils.data.default_collate(samples)
    return views if m.WORKLOAD == "dino" else [MIX(views[0], labels)[0]]


def build() -> m.Epoch:
    loader = torch.utils.data.DataLoader(
        Images(), m.BATCH, shuffle=True, num_workers=m.WORKERS, collate_fn=collate, persistent_workers=True
    )
    return lambda: (m.first_view([view.numpy() for view in views]) for views in loader)


m.loader(build())
