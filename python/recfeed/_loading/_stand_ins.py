"""Frameworks tell the epoch to a loader's samplers and not to the loader. These take their places, and pass it on."""

import weakref
from typing import Any


class SamplerStandIn:
    def __init__(self, loader: Any) -> None:
        # A cycle would keep the workers of a dropped loader until the next collection.
        self._loader = weakref.ref(loader)

    def set_epoch(self, epoch: int) -> None:
        if (loader := self._loader()) is not None:
            loader.set_epoch(epoch)


class BatchSamplerStandIn(SamplerStandIn):
    def __init__(self, loader: Any) -> None:
        super().__init__(loader)
        self.sampler = SamplerStandIn(loader)
