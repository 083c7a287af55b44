"""`mx.io`'s image iterators."""

from typing import Any, NamedTuple

import numpy as np

from .. import _recfeed
from .._loading._interruptions import undone_if_interrupted
from ._errors import as_mxnet_errors
from ._outside import outside
from .ndarray import NDArray, wrap

__all__ = [
    "DataBatch",
    "DataDesc",
    "DataIter",
    "ImageDetRecordIter",
    "ImageRecordInt8Iter",
    "ImageRecordIter",
    "ImageRecordUInt8Iter",
]
__getattr__ = outside(__name__)


class _NameAndShape(NamedTuple):
    name: str
    shape: tuple[int, ...]


class DataDesc(_NameAndShape):
    """It unpacks as name and shape."""

    dtype: Any
    layout: str | None

    def __new__(
        cls, name: str, shape: tuple[int, ...], dtype: Any = np.float32, layout: str | None = "NCHW"
    ) -> "DataDesc":
        desc = super().__new__(cls, name, shape)
        desc.dtype, desc.layout = dtype, layout
        return desc

    def __repr__(self) -> str:
        return f"DataDesc[{self.name},{self.shape},{self.dtype},{self.layout}]"

    @staticmethod
    def get_batch_axis(layout: str | None) -> int:
        return 0 if layout is None else layout.find("N")


class DataBatch:
    def __init__(
        self,
        data: list[NDArray],
        label: list[NDArray] | None = None,
        pad: int | None = None,
        index: Any = None,
        bucket_key: Any = None,
        provide_data: list[DataDesc] | None = None,
        provide_label: list[DataDesc] | None = None,
    ) -> None:
        self.data, self.label, self.pad, self.index = data, label, pad, index
        self.bucket_key, self.provide_data, self.provide_label = bucket_key, provide_data, provide_label

    def __str__(self) -> str:
        labels = self.label and [label.shape for label in self.label]
        return f"DataBatch: data shapes: {[data.shape for data in self.data]} label shapes: {labels}"


class DataIter:
    """A subclass has a `next`, or else `iter_next` and the getters."""

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self) -> "DataIter":
        return self

    def __next__(self) -> DataBatch:
        return self.next()

    def next(self) -> DataBatch:
        if not self.iter_next():
            raise StopIteration
        return DataBatch(self.getdata(), self.getlabel(), self.getpad(), self.getindex())

    def reset(self) -> None:
        """Starts the next epoch."""

    def iter_next(self) -> Any:
        """Moves to the next batch, and tells whether there is one."""

    def getdata(self) -> Any:
        """Of the current batch, as the three below."""

    def getlabel(self) -> Any:
        pass

    def getindex(self) -> Any:
        pass

    def getpad(self) -> Any:
        pass


def _as_text(value: Any) -> str:
    return ",".join(map(_as_text, value)) if isinstance(value, (tuple, list, np.ndarray)) else str(value)


class ImageRecordIter(DataIter):
    """Takes MXNet's keyword arguments. The first batch is read at once, and each epoch needs a `reset`.

    A batch stays valid for as long as it is held.
    """

    _name = "ImageRecordIter"

    @as_mxnet_errors
    def __init__(self, **arguments: Any) -> None:
        pairs = [(name, _as_text(value)) for name, value in arguments.items()]
        self._native = _recfeed.mxnet_loader(self._name, pairs)
        self.batch_size = int(arguments["batch_size"])
        self._native.start_epoch()
        self._current = self._first = self._read()
        self._is_at_start = True

        def describe(name: str, arrays: list[NDArray] | None) -> list[DataDesc]:
            return [DataDesc(name, array.shape, array.dtype.type) for array in arrays or ()]

        self.provide_data = describe(arguments.get("data_name", "data"), self._first.data if self._first else None)
        self.provide_label = describe(
            arguments.get("label_name", "softmax_label"), self._first.label if self._first else None
        )

    @as_mxnet_errors
    def _read(self) -> DataBatch | None:
        if (fetched := self._native.next_batch()) is None:
            return None
        data, label, ids = (array.memory.view(array.dtype).reshape(array.shape) for array in fetched.arrays)
        # Labels and ids are often kept for a whole epoch, and views of them would keep their images too.
        label = (label[:, 0] if label.shape[1] == 1 else label).copy()
        return DataBatch([wrap(data)], [wrap(label)], sum(fetched.samples.filler), ids.copy())

    def reset(self) -> None:
        if not self._is_at_start:
            undone_if_interrupted(self._native, self._native.start_epoch)
            self._first, self._is_at_start = None, True

    def iter_next(self) -> bool:
        self._current, self._is_at_start = None, False
        self._current, self._first = self._first or undone_if_interrupted(self._native, self._read), None
        return self._current is not None

    def next(self) -> DataBatch:
        if not self.iter_next() or self._current is None:
            raise StopIteration
        return self._current

    def _batch(self) -> DataBatch:
        if self._current is None:
            raise ValueError("the iterator is at the end of its epoch")
        return self._current

    def getdata(self) -> NDArray:
        return self._batch().data[0]

    def getlabel(self) -> NDArray:
        return (self._batch().label or [])[0]

    def getindex(self) -> Any:
        return self._batch().index

    def getpad(self) -> int | None:
        return self._batch().pad


class ImageRecordUInt8Iter(ImageRecordIter):
    _name = "ImageRecordUInt8Iter"


class ImageRecordInt8Iter(ImageRecordIter):
    _name = "ImageRecordInt8Iter"


class ImageDetRecordIter(ImageRecordIter):
    """A label row is channels, height, width, the number of values, the values, and filler."""

    _name = "ImageDetRecordIter"
