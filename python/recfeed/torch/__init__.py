"""PyTorch's `DataLoader`, which runs your own data code on lazy images. docs/pytorch.md describes it."""

from ._dataset import ImageDataset
from ._install import install
from ._loader import DataLoader

__all__ = ["DataLoader", "ImageDataset", "install"]
