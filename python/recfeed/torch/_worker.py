"""What is set up in one of PyTorch's workers, before the program's own `worker_init_fn`."""

import dataclasses
import gc
from collections.abc import Callable
from typing import Any

from torch.utils.data import dataloader, get_worker_info

from .._lazy._fetch import current
from .._lazy._memory import Inbox, Outbox
from ._albumentations import draw_anew
from ._allocator import keep_freed_memory

# From PyTorch's fetcher and the memory for its batches, to the fetcher that takes its place.
Wrap = Callable[[Any, Any], Any]


@dataclasses.dataclass
class WorkerStart:
    programs: Callable[[int], None] | None
    wrap: Wrap
    inbox: Inbox

    def __call__(self, worker: int) -> None:
        # A full collection would touch, and so copy, every page of objects that a fork has shared.
        gc.freeze()
        keep_freed_memory()
        info, outbox = get_worker_info(), Outbox(self.inbox)
        create = dataloader._DatasetKind.create_fetcher

        def create_fetcher(kind: int, dataset: Any, *others: Any) -> Any:
            fetcher = create(kind, dataset, *others)
            # A data set may use a loader of its own.
            return self.wrap(fetcher, outbox) if dataset is info.dataset and current.fetch is None else fetcher

        dataloader._DatasetKind.create_fetcher = staticmethod(create_fetcher)
        draw_anew(info.seed)
        if self.programs is not None:
            self.programs(worker)
