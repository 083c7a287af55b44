"""Runs a few samples with lazy images and without. A loader with workers does that in a worker."""

import contextlib
import copy
import dataclasses
import functools
import statistics
import sys
import time
import traceback
import warnings
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import torch
from torch.utils.data import DataLoader, IterableDataset

from .._lazy._libraries import libraries
from .._workers._generators import generators_in, seed_globals, snapshot_of, snapshot_of_globals
from ._samplers import own_generators
from ._support import why_not_lazy

_MOST_SAMPLES = 16

# The last is measured. The others fill the store of checkpoints and the batches' memory.
_BATCHES = 4

_LIBRARIES = "recfeed", "torch", "torchvision", "PIL", "numpy", "cv2", "albumentations", "albucore", "timm"


@dataclasses.dataclass
class _Outcome:
    batch: Any
    seconds: float
    rendered: int
    # Each place that forced pixels.
    forcing: list[str]
    obstacles: list[str]


class _Trial:
    """Takes the place of PyTorch's fetcher."""

    def __init__(self, fetcher: Any, memory: Any, lazy_fetching: Any) -> None:
        self._forcing: list[str] = []
        self._fetcher = fetcher
        if lazy_fetching is not None:
            self._fetcher = lazy_fetching(fetcher, memory)
            self._fetcher.on_replay = lambda: self._forcing.append(_forcing_line())

    def fetch(self, index: Any) -> _Outcome:
        self._forcing.clear()
        start = time.thread_time()
        batch = self._fetcher.fetch(index)
        seconds = time.thread_time() - start
        rendered = getattr(self._fetcher, "latest_rendered", 0)
        refusals = self._fetcher.permit.obstacles() if hasattr(self._fetcher, "permit") else []
        return _Outcome(batch, seconds, rendered, list(self._forcing), libraries.obstacles() + refusals)


def _forcing_line() -> str:
    """The innermost line of the program's own code, and the call of a library that it made."""
    called = None
    for frame, line in traceback.walk_stack(sys._getframe()):
        module, code = frame.f_globals.get("__name__", ""), frame.f_code
        if module == "recfeed._lazy._fetcher":
            if code.co_name == "_settle":
                return "an image that outlives its batch, as in a cache of the data set's"
            break
        if module.partition(".")[0] not in _LIBRARIES:
            source = traceback.FrameSummary(code.co_filename, line, code.co_name).line
            return f"{code.co_filename}:{line}: {source}" + (f" (in {called})" if called else "")
        # It is the outermost call that is still about pixels, and not a container of steps.
        if not module.startswith("recfeed") and (called is None or called.startswith(("PIL", "numpy"))):
            called = f"{module}.{code.co_name}"
    return called or "the batch itself, which holds images of Pillow's"


@contextlib.contextmanager
def _undisturbed(loader: Any) -> Iterator[None]:
    # With workers, the data set is not touched in this process.
    own = [
        *own_generators(loader),
        *(generators_in(loader.dataset, loader.collate_fn) if not loader.num_workers else ()),
    ]
    restore_globals, restore_own = snapshot_of_globals(), snapshot_of(own)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            seed_globals(0)
            yield
    finally:
        restore_globals()
        restore_own()


def _few_indices(loader: Any) -> Any:
    """A sampler that may be changed by reading it is not read."""
    sampler = loader._index_sampler
    inner = getattr(sampler, "sampler", sampler)
    if type(inner).__module__.startswith("torch.utils.data") or isinstance(inner, list | tuple | range):
        first = copy.copy(next(iter(sampler)))
        return first[:_MOST_SAMPLES] if loader.batch_sampler is not None else first
    count = min(len(loader.dataset), loader.batch_size or _MOST_SAMPLES, _MOST_SAMPLES)
    return [len(loader.dataset) * number // count for number in range(count)] if loader.batch_sampler else 0


def _run(loader: Any, is_lazy: bool) -> _Outcome:
    from ._loops import lazy_fetching, new_loop

    with _undisturbed(loader):
        order: dict[str, Any] = {"batch_size": loader.batch_size and min(loader.batch_size, _MOST_SAMPLES)}
        if not isinstance(loader.dataset, IterableDataset):
            indices = [_few_indices(loader)] * _BATCHES
            order = (
                {"batch_size": None, "sampler": indices} if loader.batch_sampler is None else {"batch_sampler": indices}
            )
        small = DataLoader(
            loader.dataset,
            collate_fn=loader.collate_fn,
            num_workers=min(loader.num_workers, 1),
            worker_init_fn=loader.worker_init_fn,
            multiprocessing_context=loader.multiprocessing_context,
            timeout=loader.timeout,
            prefetch_factor=1 if loader.num_workers else None,
            **order,
        )
        wrap = functools.partial(_Trial, lazy_fetching=lazy_fetching(loader) if is_lazy else None)
        outcomes: deque[_Outcome] = deque(islice(new_loop(small, wrap), _BATCHES), 1)
        return outcomes[-1]


def _pairs_of_images(ours: Any, theirs: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(theirs, torch.Tensor) and theirs.ndim >= 3 and getattr(ours, "shape", None) == theirs.shape:
        yield from zip(*(images.reshape(-1, *images.shape[-3:]) for images in (ours, theirs)), strict=True)
    elif isinstance(theirs, Mapping):
        yield from _pairs_of_images(list(ours.values()), list(theirs.values()))
    elif isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=False):
            yield from _pairs_of_images(*pair)


def _difference(ours: Any, theirs: Any) -> float | None:
    """The median over the images, in levels. The range of floats is taken to be 255 levels."""
    pairs = [(one.double(), other.double(), other.is_floating_point()) for one, other in _pairs_of_images(ours, theirs)]
    floats = [other for _, other, is_float in pairs if is_float]
    span = max((float(other.max() - other.min()) for other in floats), default=0) or 1
    levels = [float((one - other).abs().mean()) * (255 / span if is_float else 1) for one, other, is_float in pairs]
    return statistics.median(levels) if levels else None


def explain(loader: Any) -> str:
    if why_not := why_not_lazy():
        return f"It runs as PyTorch's own loader, because {why_not}."
    try:
        theirs, ours = _run(loader, is_lazy=False), _run(loader, is_lazy=True)
    except (StopIteration, IndexError) as error:
        return f"No samples could be tried: {error!r}."
    if ours.rendered:
        gain = theirs.seconds / max(ours.seconds, 1e-9)
        lines = [
            f"Lazy images make a batch {gain:.1f} times as fast as PyTorch's loader, by the CPU time of a few samples."
        ]
        if (difference := _difference(ours.batch, theirs.batch)) is not None:
            lines.append(f"The pixels differ by {difference:.2f} levels of 255.")
    else:
        lines = ["No image was rendered natively, so there is nothing to gain over PyTorch's loader."]
    if ours.forcing:
        lines.append("The real library computed the pixels for:")
        lines += [f"  {place}: {ours.forcing.count(place)} times" for place in dict.fromkeys(ours.forcing)]
    elif not ours.rendered and not ours.obstacles:
        lines.append("The samples opened no flawless grey or colour JPEG through a library that recfeed records.")
    lines += [f"Some calls are not recorded, because {obstacle}." for obstacle in dict.fromkeys(ours.obstacles)]
    return "\n".join(lines)
