"""Ways in which training programs load images with PyTorch."""

from . import boxes_and_masks, classes, generative, no_gain, opencv, views
from .common import PROGRAMS

__all__ = ["PROGRAMS", "boxes_and_masks", "classes", "generative", "no_gain", "opencv", "views"]
