"""A loop whose batches are made by an engine of ours."""

import contextlib
import hashlib
import warnings
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch.utils.data import _utils, default_collate
from torch.utils.data.dataloader import _BaseDataLoaderIter

from .. import _recfeed
from ._engines import Engine, Engines
from ._place import STRETCH, Place, rank_of
from ._process_proof import ProcessProof
from ._proof import ImageProof


def _mixed(*values: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(values).encode()).digest()[:7], "little")


class NativeIterator(_BaseDataLoaderIter):
    """It reads the sampler and draws from the generators as PyTorch's own do, so the orders are theirs."""

    def __init__(self, loader: Any, proof: ImageProof | ProcessProof, engines: Engines) -> None:
        self._engine: Engine | None = None
        self._proof, self._engines, self._loops = proof, engines, 0
        self._engine = engines.take(proof.work)
        super().__init__(loader)
        self._fetcher = _utils.fetch._MapDatasetFetcher(loader.dataset, True, default_collate, False)
        if self._pin_memory:
            accelerator = torch.accelerator
            self._pinner = ThreadPoolExecutor(
                1, "recfeed-pin", accelerator.set_device_index, (accelerator.current_device_index(),)
            )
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
        batch: Any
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
            self._engine.start(done + ahead, len(done), _mixed(self._seed, number, done + ahead))

    def _fetch(self) -> Any:
        if not self._waiting and not self._samplers_error:
            self._start_stretch()
        if not self._waiting:
            self._release()
            error, self._samplers_error = self._samplers_error, None
            raise error or StopIteration
        batch, places = self._waiting[0]
        try:
            made = self._made() if places else None
        except TimeoutError as error:
            self._waiting.popleft()
            raise RuntimeError(f"DataLoader timed out after {self._timeout} seconds: {error}") from None
        except ConnectionError:
            # The following batches would meet the same outage.
            self._waiting.clear()
            self._sampler_iter = iter(())
            raise
        self._waiting.popleft()
        if not self._waiting and not self._samplers_error:
            # The workers go on while this batch is used.
            self._start_stretch()
        if made is None or places is None:
            return self._fetcher.fetch(batch)
        return self._proof.finish(made, places)

    def _made(self) -> Any:
        """None if the data set is to make the batch: Pillow may read what we do not, or has its own error."""
        assert self._engine is not None
        try:
            return self._engine.next()
        except (TimeoutError, ConnectionError):
            raise
        except (_recfeed.Error, OSError) as error:
            if not self._engines.has_warned:
                self._engines.has_warned = True
                warnings.warn(f"recfeed: batches with such a sample are left to the data set: {error}", stacklevel=6)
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
