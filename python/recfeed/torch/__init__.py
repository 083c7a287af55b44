"""PyTorch's `DataLoader`, which loads images natively where that means the same. docs/pytorch.md describes it."""

from ._accelerate import prepare
from ._dataset import ImageDataset
from ._loader import DataLoader

__all__ = ["DataLoader", "ImageDataset", "prepare"]
