"""Turns the objects of torchvision and timm into our steps, with their meaning.

An object is known by the module and the name of its exact class, so neither library is ever imported here.
"""

from ._mixing import translate_mix
from ._recipe import Recipe, translate

__all__ = ["Recipe", "translate", "translate_mix"]
