"""`mx.recordio`."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _recfeed
from .._arguments import BYTES
from .._loading._images import decode
from .._records import Header, Keys, PathLike, changed_since_pickling
from .._sources._places import Places, absolute
from .._warnings import warn
from ._errors import as_mxnet_errors, raise_as_mxnet_error
from ._keys import KeyList
from ._outside import outside
from ._pixels import image_of_numbers, saturated

__all__ = ["IRHeader", "MXIndexedRecordIO", "MXRecordIO", "pack", "pack_img", "unpack", "unpack_img"]
__getattr__ = outside(__name__)


class MXRecordIO:
    """Reads or writes records in order. A reader keeps its place through a fork or a pickle.

    Writing a `.rec` removes the old `.idx` beside it.
    """

    def __init__(self, uri: PathLike, flag: str) -> None:
        if flag not in ("r", "w"):
            raise ValueError(f"Invalid flag {flag}")
        self.uri, self.flag, self.writable, self.is_open = os.fspath(uri), flag, flag == "w", False
        self._path = absolute(self.uri.removeprefix("file://"))
        if self.writable and _recfeed.is_remote(self._path):
            raise ValueError(f"{_recfeed.shown(self._path)}: URLs are only read; write a local file")
        self._stream: _recfeed.StreamReader | None = None
        self._writer: _recfeed.StreamWriter | None = None
        self.open()

    def open(self) -> None:
        self._open(None)

    @as_mxnet_errors
    def _open(self, idx_path: str | None) -> None:
        self.close()
        if self.writable:
            self._writer = _recfeed.StreamWriter(self._path, idx_path)
        else:
            self._stream = _recfeed.StreamReader(self._path, 0)
        self.is_open, self.pid = True, os.getpid()

    def close(self) -> None:
        writer, self._writer, self._stream, self.is_open = self._writer, None, None, False
        if writer:
            writer.close()

    def reset(self) -> None:
        """Back to the start. As in MXNet, this empties a writer's file."""
        self.open()

    def _open_writer(self) -> _recfeed.StreamWriter:
        if self._writer is None:
            raise ValueError(f"{_recfeed.shown(self.uri)} is not open for writing")
        return self._writer

    def _open_stream(self) -> _recfeed.StreamReader:
        if self._stream is None:
            raise ValueError(f"{_recfeed.shown(self.uri)} is not open for reading")
        return self._stream

    def write(self, buf: bytes) -> None:
        self._open_writer().write(BYTES.take("buf", buf), None)

    def read(self) -> bytes | None:
        """The next record, or `None` at the end."""
        try:
            return self._open_stream().read()
        except (ValueError, OSError) as error:
            raise_as_mxnet_error(error)

    def __getstate__(self) -> dict[str, Any]:
        if self.writable:
            raise TypeError("a writer cannot be pickled: its copy would empty the file")
        if self._stream is None:
            return vars(self)
        return vars(self) | {"_stream": self._stream.offset(), "_digest": self._stream.digest()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.is_open:
            self._stream = _recfeed.StreamReader(self._path, state["_stream"])
            self._refuse_change(state.get("_digest"), self._stream.digest())

    def _refuse_change(self, pickled_digest: int | None, digest: int | None) -> None:
        if pickled_digest not in (None, digest):
            raise changed_since_pickling([self._path])


class _Offsets(Mapping[Any, int]):
    def __init__(self, reader: _recfeed.Reader, keys: Keys) -> None:
        self._reader, self._keys = reader, keys

    def __getitem__(self, key: Any) -> int:
        if (index := self._reader.find(key)) is None:
            raise KeyError(key)
        return self._reader.offset(index) or 0

    def __iter__(self) -> Iterator[Any]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


class MXIndexedRecordIO(MXRecordIO):
    """Also reads by key, which any number of threads and forked children can do at once.

    A reader's `keys` acts as a list, and takes no memory of its own until it is changed.
    """

    keys: Sequence[Any]
    idx: Mapping[Any, int]

    def __init__(self, idx_path: PathLike, uri: PathLike, flag: str, key_type: Callable[[Any], Any] = int) -> None:
        self.idx_path, self.key_type, self._idx_path = os.fspath(idx_path), key_type, absolute(idx_path)
        self._reader: _recfeed.Reader | None = None
        super().__init__(uri, flag)

    def open(self) -> None:
        self._open(self._idx_path)
        self._last_key = None
        if self.writable:
            self._written: tuple[list[Any], dict[Any, int]] = [], {}
            self.keys, self.idx = self._written
            self._keys_without_image: set[Any] = set()
        else:
            self._open_index()

    @as_mxnet_errors
    def _open_index(self) -> _recfeed.Reader:
        self._reader = _recfeed.Reader([self._path], self._idx_path, False, Places())
        keys = Keys(self._reader, self.key_type)
        self.keys, self.idx = KeyList(keys), _Offsets(self._reader, keys)
        return self._reader

    def close(self) -> None:
        self._reader = None
        super().close()

    def read_idx(self, idx: Any) -> bytes:
        try:
            if self._reader is None:
                raise ValueError(f"{_recfeed.shown(self.uri)} is not open for reading")
            record = self._reader.get(idx)
        except (ValueError, OSError) as error:
            raise_as_mxnet_error(error)
        self._last_key = idx
        return record

    def seek(self, idx: Any) -> None:
        self._open_stream().seek(self.idx[idx])
        self._last_key = None

    def read(self) -> bytes | None:
        if self._last_key is not None:
            self.seek(self._last_key)
            super().read()
        return super().read()

    def tell(self) -> int:
        return self._open_writer().offset()

    def write_idx(self, idx: Any, buf: bytes) -> None:
        key = self.key_type(idx)
        text = str(key)
        record = BYTES.take("buf", buf)
        if any(character in text for character in "\t\r\n"):
            raise ValueError(f"the key {key!r} holds a tab or a line break")
        if not text or text != text.strip().lstrip("\x1a\ufeff"):
            raise ValueError(f"the key {key!r} would not read back: it is empty, or has space or a mark at an end")
        # A packer may write a record of ranges again once it knows them, which hides no sample.
        if key in self._written[1] and key not in self._keys_without_image:
            raise ValueError(f"the key {key!r} repeats, and would hide the earlier record; give each a key of its own")
        offset = self._open_writer().write(record, text)
        if _is_header_alone(record):
            self._keys_without_image.add(key)
        else:
            self._keys_without_image.discard(key)
        self._written[1][key] = offset
        self._written[0].append(key)

    def __getstate__(self) -> dict[str, Any]:
        changed_keys = self.keys if isinstance(self.keys, KeyList) and self.keys.is_changed else ()
        digest = None if self._reader is None else self._reader.digest()
        return super().__getstate__() | {"_reader": None, "_index_digest": digest, "keys": changed_keys, "idx": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.is_open:
            self._refuse_change(state.get("_index_digest"), self._open_index().digest())
            if isinstance(self.keys, KeyList) and state["keys"] != ():
                self.keys[:] = state["keys"]


def _is_header_alone(record: bytes) -> bool:
    """A header has 24 bytes, which start with the number of its further float32 labels."""
    return len(record) == 24 + 4 * int.from_bytes(record[:4], "little")


class IRHeader(NamedTuple):
    flag: int
    label: Any
    id: int
    id2: int


def pack(header: Sequence[Any], s: bytes) -> bytes:
    """An integer label that float32 would round is an error, unless the record holds no image.

    Such records are InsightFace's ranges of keys, which its own packer leaves to be rounded, with a warning here.
    """
    native = Header(*IRHeader(*header)[1:])
    payload = BYTES.take("payload", s)
    try:
        return native.pack(payload)
    except ValueError as error:
        # This fails again if the fault is another.
        record = native.pack(payload, round_labels=True)
        if payload:
            raise ValueError(f"{error}; number the classes from 0, or give np.float32(label) to round it") from None
    warn("an integer label is rounded: labels are float32, exact up to 16777216")
    return record


class _Label(np.float32):
    """Face data sets call `torch.tensor(label[0], dtype=torch.long)`, which PyTorch now refuses for a plain float32."""

    def __index__(self) -> int:
        if int(self) != self:
            raise TypeError(f"the label {float(self)} is no whole number")
        return int(self)


class _Labels(np.ndarray[Any, np.dtype[np.float32]]):
    def __getitem__(self, index: Any) -> Any:
        found = np.asarray(self)[index]
        return _Label(found) if isinstance(found, np.float32) else found

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def unpack(s: bytes) -> tuple[IRHeader, bytes]:
    (label, id, id2), payload = Header.unpack(s)
    if isinstance(label, np.ndarray):
        return IRHeader(len(label), label.view(_Labels), id, id2), payload
    return IRHeader(0, label, id, id2), payload


def _swap_red_and_blue(image: NDArray[Any]) -> NDArray[Any]:
    return image if image.shape[2] < 3 else image.take([2, 1, 0, 3][: image.shape[2]], axis=2)


@as_mxnet_errors
def pack_img(header: Sequence[Any], img: Any, quality: int = 95, img_fmt: str = ".jpg") -> bytes:
    """`img` is BGR. For a PNG, `quality` is the compression level, and uint16 stays so. Else it is rounded to uint8."""
    if img_fmt.lower() not in (".jpg", ".jpeg", ".png"):
        raise ValueError(f"img_fmt is {img_fmt!r}, but must be .jpg or .png")
    image, is_png = _swap_red_and_blue(image_of_numbers(img)), img_fmt.lower() == ".png"
    if is_png and image.dtype == np.uint16:
        return pack(header, _recfeed.encode_16_bit(image, quality))
    return pack(
        header, _recfeed.encode(image if image.dtype == np.uint8 else saturated(image, np.uint8), is_png, quality)
    )


def unpack_img(s: bytes, iscolor: int = -1) -> tuple[IRHeader, NDArray[Any]]:
    """The image is BGR, or of two axes if grey. -1 keeps the stored channels and 16 bits, and ignores EXIF."""
    header, encoded = unpack(s)
    channels = _recfeed.stored_channels(encoded) if iscolor < 0 else 3 if iscolor else 1
    wide = _recfeed.decode_16_bit(encoded) if iscolor < 0 else None
    image = _swap_red_and_blue(
        decode(encoded, channels=channels, exif=iscolor >= 0, white=65535) if wide is None else wide
    )
    return header, image[..., 0] if channels == 1 else image
