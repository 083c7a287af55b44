"""What makes a loop's batches when PyTorch's workers do not."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import default_collate

from .. import _arguments as takes
from .. import _recfeed
from .._loading._data_loader import DataLoader
from .._loading._images import BesideJson
from .._loading._users_order import UsersOrder
from .._sources._places import Places
from ._process_proof import ProcessWork
from ._proof import ImageWork, NotNative


class Engine:
    """It lasts from loop to loop, with its workers and the JPEG checkpoints that it has learned."""

    _native: _recfeed.Loader

    def __init__(self, work: ImageWork | ProcessWork) -> None:
        self.work, self.owner = work, os.getpid()
        self._batches: list[list[int]] = []

    def start(self, batches: list[list[int]], skipped: int, epoch: int) -> None:
        """Each stretch of a loop is an epoch of the engine's, whose number gives the random streams."""
        self._batches[:] = batches
        self._native.seek(epoch, skipped)
        self._begin()

    def _begin(self) -> None:
        self._native.start_epoch()

    def next(self) -> Any:
        raise NotImplementedError


class _ImageEngine(Engine):
    def __init__(self, work: ImageWork) -> None:
        super().__init__(work)
        batches = self._batches
        # Pillow does not turn an image as its EXIF says.
        spec = {
            "dtype": work.dtype,
            "channels": work.channels,
            "exif": False,
            "labels": "first",
            "offset_labels": False,
        }
        options = takes.to_json(spec | {"threads": work.threads, "timeout": work.timeout, "reduce": work.reduce})
        try:
            source = _recfeed.Source.of_files(work.source) if isinstance(work.source, list) else work.source
            beside = BesideJson(source, Places(), [], work.steps, None, UsersOrder(lambda _: batches, None))
            self._native, _ = _recfeed.image_loader(options, beside)
        except (_recfeed.Error, ValueError) as error:
            raise NotNative(str(error)) from None

    def next(self) -> tuple[Any, list[Any]]:
        """The images, and for each a list of its first label, or None."""
        fetched = self._native.next_batch()
        assert fetched is not None, "no more is asked for than was started"
        tensors = {
            array.name: torch.from_numpy(array.memory).view(getattr(torch, array.dtype)).view(array.shape)
            for array in fetched.arrays
            if array.name != "ids"
        }
        return tensors["data"], tensors["labels"].tolist() if "labels" in tensors else [None] * len(tensors["data"])


class _UnchangingLoader(DataLoader):
    def _prepare_epoch(self) -> None:
        """A data set that has changed is other work, and gets another engine."""


class _ProcessEngine(Engine):
    def __init__(self, work: ProcessWork) -> None:
        super().__init__(work)
        self._loader = _UnchangingLoader(
            work.dataset,
            batch_sampler=self._batches,
            collate=default_collate,
            processes=work.processes,
            timeout=work.timeout,
            seed=0,
            distributed=False,
        )
        self._native = self._loader._native

    def _begin(self) -> None:
        self._loop: Iterator[Any] = iter(self._loader)

    def next(self) -> Any:
        return next(self._loop)


class Engines:
    """Each running loop has one, and one waits for the next loop."""

    def __init__(self) -> None:
        self._idle: list[Engine] = []
        self.has_warned = False

    def take(self, work: ImageWork | ProcessWork) -> Engine:
        with contextlib.suppress(IndexError):
            engine = self._idle.pop()
            if engine.owner == os.getpid() and engine.work == work:
                return engine
        return _ImageEngine(work) if isinstance(work, ImageWork) else _ProcessEngine(work)

    def give_back(self, engine: Engine) -> None:
        self._idle[:] = [engine]
