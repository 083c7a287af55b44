"""A loop whose images are made by the native engine."""

import contextlib
import hashlib
import json
import os
import warnings
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch.utils.data import _utils, default_collate
from torch.utils.data.dataloader import _BaseDataLoaderIter

from .. import _arguments as takes
from .. import _recfeed
from .._loader import UsersOrder
from ._place import STRETCH, Place, rank_of
from ._proof import NotNative, Proof, Work


def _mixed(*values: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(values).encode()).digest()[:7], "little")


class Engine:
    """It lasts from loop to loop, with the JPEG checkpoints that it has learned."""

    def __init__(self, work: Work) -> None:
        self.work, self.owner = work, os.getpid()
        batches: list[list[int]] = []
        self._batches = batches
        # Pillow does not turn an image as its EXIF says. The labels come from the data set.
        spec = {"dtype": work.dtype, "channels": work.channels, "exif": False, "labels": "first"}
        options = takes.to_json(spec | {"threads": work.threads, "timeout": work.timeout})
        try:
            source = _recfeed.Source.of_files(work.source) if isinstance(work.source, list) else work.source
            self._native = source.loader(options, work.steps, UsersOrder(lambda _: batches, None))
        except (_recfeed.Error, ValueError) as error:
            raise NotNative(str(error)) from None

    def start(self, batches: list[list[int]], skipped: int, seed: int) -> None:
        """Each stretch is an epoch of the engine's. Its number gives the random streams, and stands for these batches."""
        self._batches[:] = batches
        state = json.loads(self._native.state()) | {"epoch": _mixed(seed, batches), "cursor": skipped}
        self._native.load_state(json.dumps(state))
        self._native.start_epoch()

    def next_images(self) -> Any:
        fetched = self._native.next_batch()
        assert fetched is not None, "no more is asked for than was started"
        array = next(array for array in fetched.arrays if array.name == "data")
        return torch.from_numpy(array.memory).view(getattr(torch, array.dtype)).view(array.shape)


class Engines:
    """Each running loop has one, and one waits for the next loop."""

    def __init__(self) -> None:
        self._idle: list[Engine] = []
        self.has_warned = False

    def take(self, work: Work) -> Engine:
        with contextlib.suppress(IndexError):
            engine = self._idle.pop()
            if engine.owner == os.getpid() and engine.work == work:
                return engine
        return Engine(work)

    def give_back(self, engine: Engine) -> None:
        self._idle[:] = [engine]


class NativeIterator(_BaseDataLoaderIter):
    """It reads the sampler and draws from the generators as PyTorch's own do, so the orders are theirs."""

    def __init__(self, loader: Any, proof: Proof, engines: Engines) -> None:
        self._engine: Engine | None = None
        self._proof, self._engines, self._loops = proof, engines, 0
        self._engine = engines.take(proof.work)
        super().__init__(loader)
        self._fetcher = _utils.fetch._MapDatasetFetcher(loader.dataset, True, default_collate, False)
        if self._pin_memory:
            accelerator = torch.accelerator
            self._pinner = ThreadPoolExecutor(1, "recfeed-pin", accelerator.set_device_index, (accelerator.current_device_index(),))
        if loader.num_workers:
            self._reset(loader, first_iter=True)
        else:
            self._begin(loader)

    def _reset(self, loader: Any, first_iter: bool = False) -> None:
        super()._reset(loader, first_iter)
        self._begin(loader)

    def _begin(self, loader: Any) -> None:
        self._place: Place = loader._index_sampler.starting or Place.at_start(loader)
        if self._place.seed is None:
            # Persistent workers have one base seed, and a program that is started again may draw an old one.
            self._place.seed = _mixed(self._base_seed, self._loops, self._place.sampler_epoch)
        self._seed, self._loops = _mixed(self._place.seed, rank_of(loader)), self._loops + 1
        self._read = self._place.taken
        # Each batch as the sampler gave it, and as places in the source if it can be.
        self._waiting: deque[tuple[Any, list[int] | None]] = deque()
        self._pinning: deque[Future[Any]] = deque()
        self._samplers_error: Exception | None = None

    def _places(self, batch: Any) -> list[int] | None:
        with contextlib.suppress(IndexError, TypeError, ValueError):
            indices = np.asarray(batch)
            if indices.dtype.kind in "iu" and indices.ndim == 1 and len(indices):
                return list(self._proof.places[indices].tolist())
        return None

    def _start_stretch(self) -> None:
        number, skipped = divmod(self._read, STRETCH)
        try:
            for batch in islice(self._sampler_iter, STRETCH - skipped):
                self._waiting.append((batch, self._places(batch)))
        except Exception as error:
            # It is raised in its turn.
            self._samplers_error = error
        self._read += len(self._waiting)
        earlier = list(self._place.latest_skipped)[-skipped:] if skipped else []
        done = [places for places in map(self._places, earlier) if places]
        if ahead := [places for _, places in self._waiting if places]:
            self._engine = self._engine or self._engines.take(self._proof.work)
            self._engine.start(done + ahead, len(done), _mixed(self._seed, number))

    def _fetch(self) -> Any:
        if not self._waiting and not self._samplers_error:
            self._start_stretch()
        if not self._waiting:
            self._release()
            error, self._samplers_error = self._samplers_error, None
            raise error or StopIteration
        batch, places = self._waiting[0]
        try:
            images = self._images() if places else None
        except TimeoutError as error:
            self._waiting.popleft()
            raise RuntimeError(f"DataLoader timed out after {self._timeout} seconds: {error}") from None
        self._waiting.popleft()
        if not self._waiting and not self._samplers_error:
            # The workers go on while this batch is used.
            self._start_stretch()
        if images is None or places is None:
            return self._fetcher.fetch(batch)
        return [images, default_collate(self._proof.targets(places))]

    def _images(self) -> Any:
        """None if the data set itself is to make the batch: Pillow may read what we do not, or else has its own error."""
        assert self._engine is not None
        try:
            return self._engine.next_images()
        except TimeoutError:
            raise
        except (_recfeed.Error, OSError) as error:
            if not self._engines.has_warned:
                self._engines.has_warned = True
                warnings.warn(f"recfeed: batches with such an image are left to the data set: {error}", stacklevel=6)
            return None

    def _next_data(self) -> Any:
        if not self._pin_memory:
            return self._fetch()
        while len(self._pinning) < 2:
            self._pinning.append(self._start_pinning())
        return self._pinning.popleft().result()

    def _start_pinning(self) -> "Future[Any]":
        """The copy goes into fresh memory of PyTorch's, which knows when a transfer has finished with it."""
        try:
            return self._pinner.submit(_utils.pin_memory.pin_memory, self._fetch(), self._pin_memory_device)
        except Exception as error:
            failed: Future[Any] = Future()
            failed.set_exception(error)
            return failed

    def _release(self) -> None:
        engine, self._engine = self._engine, None
        if engine:
            self._engines.give_back(engine)

    def __del__(self) -> None:
        self._release()
