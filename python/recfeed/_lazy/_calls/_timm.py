"""timm's steps are Pillow's and torchvision's. Only its collation with mixing reads the samples by itself."""

from collections.abc import Callable
from typing import Any

from .._tensor import is_lazy
from .._wrapping import Library

LIBRARY = Library()


@LIBRARY.wraps("timm.data.mixup:FastCollateMixup.__call__")
def _render_first(_real: Callable[..., Any], _mixer: Any, batch: Any, *_rest: Any) -> Any:
    for image, *_ in batch:
        if is_lazy(image):
            image._cell.fill(natively=True)
    return NotImplemented
