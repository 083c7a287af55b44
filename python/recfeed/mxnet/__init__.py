"""MXNet's data stack, under its names: `import recfeed.mxnet as mx`. docs/moving-from-mxnet.md lists what differs."""

from . import base, context, gluon, image, io, ndarray, recordio
from . import image as img
from . import ndarray as nd
from ._outside import outside
from .base import MXNetError
from .context import Context, cpu, cpu_pinned, current_context

__all__ = [
    "Context",
    "MXNetError",
    "base",
    "context",
    "cpu",
    "cpu_pinned",
    "current_context",
    "gluon",
    "image",
    "img",
    "io",
    "nd",
    "ndarray",
    "recordio",
]
__getattr__ = outside(__name__)
