"""A folder of drawn images, and loops over it with both loaders."""

import torch
from beside import assert_within_rounding, differences, drawn, seed_all
from PIL import Image
from torch.utils import data
from torchvision import transforms as v1

from recfeed.torch import DataLoader

COUNT = 45
STEADY = v1.Compose([v1.CenterCrop(24), v1.ToTensor(), v1.Normalize([0.5, 0.4, 0.3], [0.2, 0.3, 0.4])])
RANDOM = v1.Compose([v1.RandomResizedCrop(96), v1.TrivialAugmentWide(), v1.ToTensor(), v1.RandomErasing()])


def write_folder(root):
    """Each JPEG says that it is to be turned, which Pillow leaves to its caller."""
    turned = Image.Exif()
    turned[0x0112] = 6
    for index in range(COUNT):
        path = root / f"class{index % 5}/{index}.{'jpg' if index % 9 else 'png'}"
        path.parent.mkdir(parents=True, exist_ok=True)
        drawn(index).convert("RGB" if index % 7 else "L" if index % 9 == 0 or index % 2 else "CMYK").save(
            path, exif=turned
        )
    return root


def epochs_of(kind, dataset, options, count=2):
    seed_all(3)
    loader = kind(dataset, **options())
    return [batch for _ in range(count) for batch in loader], torch.rand(1)


def assert_alike(found, expected):
    levels = list(differences(found, expected))
    assert_within_rounding(levels)
    assert any(levels), "nothing was rendered natively"


def compare(dataset, options):
    assert_alike(*(epochs_of(kind, dataset, options) for kind in (DataLoader, data.DataLoader)))
