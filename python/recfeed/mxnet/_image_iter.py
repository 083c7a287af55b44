"""`mx.image.ImageIter`."""

import os
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import _arguments as takes
from .. import _recfeed
from .._records import PathLike
from . import ndarray as nd
from ._augmenters import CreateAugmenter, SequentialAug
from ._errors import as_mxnet_errors
from ._pixels import imdecode
from .base import MXNetError
from .io import DataBatch, DataIter
from .recordio import MXIndexedRecordIO, MXRecordIO, unpack

_LAST_BATCH = takes.choice("pad", "discard", "roll_over")
_LABEL_DTYPE = takes.choice("int32", "float32", "int64", "float64")


class _Rows:
    """A batch while it is filled."""

    def __init__(self, data_shape: Sequence[int], label_shape: Sequence[int]) -> None:
        self.data, self.label, self.filled = nd.zeros(data_shape), nd.zeros(label_shape), 0


def _listed(path_imglist: PathLike | None, imglist: Any, dtype: str) -> dict[Any, tuple[nd.NDArray, Any]] | None:
    """The labels and the path of each key. Items of `imglist` are labels and then a path, with keys from "1"."""
    if path_imglist:
        lines = _recfeed.read_list(os.fspath(path_imglist))
        return {key: (nd.array(labels, dtype=dtype), path) for key, labels, path in lines}
    if imglist is None:
        return None
    return {str(key): (nd.array(np.ravel(labels), dtype=dtype), path) for key, (*labels, path) in enumerate(imglist, 1)}


class ImageIter(DataIter):
    """Batches that are made in Python, by augmenters or by the methods of a subclass. Each epoch needs a `reset`.

    Other keyword arguments go to `CreateAugmenter`. `recfeed.ImageLoader` is far faster.
    """

    @as_mxnet_errors
    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
        label_width: int = 1,
        path_imgrec: PathLike | None = None,
        path_imglist: PathLike | None = None,
        path_root: PathLike | None = None,
        path_imgidx: PathLike | None = None,
        shuffle: bool = False,
        part_index: int = 0,
        num_parts: int = 1,
        aug_list: list[Callable[[Any], Any]] | None = None,
        imglist: Sequence[Sequence[Any]] | None = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: str = "float32",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        super().__init__(takes.whole(1).take("batch_size", batch_size))
        self.check_data_shape(data_shape)
        self.data_shape, self.label_width, self.path_root, self.shuffle = (
            tuple(data_shape),
            label_width,
            path_root,
            shuffle,
        )
        self.last_batch_handle = _LAST_BATCH.take("last_batch_handle", last_batch_handle)
        self.provide_data = [(data_name, (batch_size, *data_shape))]
        self.provide_label = [(label_name, (batch_size, label_width) if label_width > 1 else (batch_size,))]
        self.auglist = CreateAugmenter(data_shape, **kwargs) if aug_list is None else aug_list
        self.imglist = _listed(path_imglist, imglist, _LABEL_DTYPE.take("dtype", dtype))
        self.imgrec: Any = None
        self.imgidx: Any = None
        self.seq: Any = None
        if path_imgrec and path_imgidx:
            self.imgrec = MXIndexedRecordIO(path_imgidx, path_imgrec, "r")
            self.seq = self.imgidx = self.imgrec.keys
        elif path_imgrec:
            if shuffle or num_parts > 1:
                raise ValueError("shuffle and num_parts need path_imgidx")
            self.imgrec = MXRecordIO(path_imgrec, "r")
        elif self.imglist is not None:
            self.seq = list(self.imglist)
        else:
            raise ValueError("give path_imgrec, path_imglist or imglist")
        if num_parts > 1:
            part_len = len(self.seq) // num_parts
            start = part_len * takes.whole(0, num_parts - 1).take("part_index", part_index)
            self.seq = self.seq[start : start + part_len]
        self.num_image = None if self.seq is None else len(self.seq)
        self.cur, self._has_ended = 0, False
        self._rolled_over: _Rows | None = None
        self.reset()

    def reset(self) -> None:
        if self.shuffle:
            random.shuffle(self.seq)
        self._has_ended = False
        self._rewind()

    def hard_reset(self) -> None:
        """Also forgets the samples that have rolled over."""
        self._rolled_over = None
        ImageIter.reset(self)

    def _rewind(self) -> None:
        self.cur = 0
        if self.seq is None:
            self.imgrec.reset()

    def _next_stored(self) -> tuple[Any, bytes] | None:
        if self.seq is None:
            record = self.imgrec.read()
            self.cur += 1
            return None if record is None else _label_and_image(record)
        if self.cur >= len(self.seq):
            return None
        key, self.cur = self.seq[self.cur], self.cur + 1
        if self.imgrec is None and self.imglist is not None:
            return self.imglist[key][0], self.read_image(self.imglist[key][1])
        label, image = _label_and_image(self.imgrec.read_idx(key))
        return label if self.imglist is None else self.imglist[key][0], image

    def next_sample(self) -> tuple[Any, bytes]:
        """A label and an encoded image. After the last, it starts again, unless short batches are discarded."""
        if self._has_ended:
            raise StopIteration
        if (sample := self._next_stored()) is None:
            if self.last_batch_handle != "discard":
                self._rewind()
            raise StopIteration
        return sample

    def _fill(self, rows: _Rows) -> None:
        """Until the batch is full or the epoch ends."""
        while rows.filled < self.batch_size:
            try:
                label, encoded = self.next_sample()
            except StopIteration:
                return
            image = self.imdecode(encoded)
            try:
                self.check_valid_image(image)
            except RuntimeError:
                continue
            rows.data[rows.filled] = self.postprocess_data(self.augmentation_transform(image))
            rows.label[rows.filled] = label
            rows.filled += 1

    def next(self) -> DataBatch:
        place = self.cur, self._has_ended, self._rolled_over, self._rolled_over.filled if self._rolled_over else 0
        # Without keys, the place is the file's. A subclass may read in its own way, and have none.
        stream = getattr(self.imgrec, "_stream", None) if self.seq is None else None
        offset = 0 if stream is None else stream.offset()
        try:
            return self._next_batch()
        except Exception:
            raise
        except BaseException:
            # After Ctrl-C, the next call makes the same batch.
            self.cur, self._has_ended, self._rolled_over, filled = place
            if self._rolled_over:
                self._rolled_over.filled = filled
            if stream is not None:
                # The end of the file may have opened another.
                self.imgrec._stream, self.imgrec.is_open = stream, True
                stream.seek(offset)
            raise

    @as_mxnet_errors
    def _next_batch(self) -> DataBatch:
        rows, self._rolled_over, has_rolled_over = self._rolled_over, None, self._rolled_over is not None
        if rows is None:
            rows = _Rows(self.provide_data[0][1], self.provide_label[0][1])
            self._fill(rows)
        pad = self.batch_size - rows.filled
        if rows.filled == 0 or (pad and self.last_batch_handle == "discard"):
            raise StopIteration
        if pad and self.last_batch_handle == "roll_over" and not has_rolled_over:
            self._rolled_over = rows
            raise StopIteration
        self._fill(rows)
        self._has_ended = pad > 0 and self.last_batch_handle == "pad"
        return DataBatch([rows.data], [rows.label], pad)

    def check_data_shape(self, data_shape: Sequence[int]) -> None:
        if len(data_shape) != 3 or data_shape[0] != 3:
            raise ValueError(f"data_shape is {data_shape}, but must be (3, height, width)")

    def check_valid_image(self, data: Any) -> None:
        """A subclass raises `RuntimeError` to skip an image."""

    def imdecode(self, s: bytes) -> nd.NDArray:
        try:
            return imdecode(s)
        except MXNetError as error:
            raise MXNetError(f"{self._latest_place()}: {error}") from None

    def _latest_place(self) -> str:
        if not self.seq:
            return f"record {self.cur - 1}"
        key = self.seq[self.cur - 1]
        return f"key {key}" if self.imglist is None else str(self.imglist[key][1])

    def read_image(self, fname: PathLike) -> bytes:
        return Path(self.path_root or "", fname).read_bytes()

    def augmentation_transform(self, data: Any) -> Any:
        return SequentialAug(self.auglist)(data)

    def postprocess_data(self, datum: Any) -> Any:
        return nd.transpose(datum, (2, 0, 1))


def _label_and_image(record: bytes) -> tuple[Any, bytes]:
    header, image = unpack(record)
    return header.label, image
