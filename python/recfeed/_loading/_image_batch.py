from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._workers._collate import walk
from ._loader import Rows
from ._pinning import pinned


@dataclass(frozen=True)
class ImageBatch:
    """Arrays or tensors that keep their memory for as long as they live. It unpacks as `data, labels`.

    With `views`, `data` and `masks` are lists or dicts. `labels` is int64 with one class for each image, or float32
    with a row for each, or None if there are none. `ids` are those in the records' headers. `extras` has a list for
    each name that was asked for. `original_size`, `crop_corner` and a blend's `set` are arrays of int64 instead.
    """

    data: Any
    labels: Any
    ids: NDArray[np.uint64]
    rows: Rows
    masks: Any = None
    extras: dict[str, Any] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.data, self.labels))

    def to(self, device: Any, non_blocking: bool = False) -> "ImageBatch":
        """A batch whose `data`, `labels` and `masks` are PyTorch's tensors on a device."""
        return self._with_tensors(lambda tensor: tensor.to(device=device, non_blocking=non_blocking))

    def pin_memory(self) -> "ImageBatch":
        """A batch whose `data`, `labels` and `masks` are PyTorch's tensors in pinned memory."""
        return self._with_tensors(pinned)

    def _with_tensors(self, change: Callable[[Any], Any]) -> "ImageBatch":
        import torch

        def changed(array: Any) -> Any:
            return (
                None if array is None else change(torch.from_numpy(array) if isinstance(array, np.ndarray) else array)
            )

        extras = {name: items if isinstance(items, list) else changed(items) for name, items in self.extras.items()}
        return replace(
            self, extras=extras, **{name: walk(getattr(self, name), changed) for name in ("data", "labels", "masks")}
        )
