import copy
import warnings
from collections.abc import Mapping
from typing import Any, TypeVar

import torch

from . import _accelerate
from ._history import history_of
from ._samplers import can_resume
from ._support import missing_name

SampleT = TypeVar("SampleT", covariant=True)


class DataLoader(torch.utils.data.DataLoader[SampleT]):
    """PyTorch's loader, with its arguments and, for the same seed, its batches. Your code runs on lazy images.

    `explain` measures what that gains, and `state_dict` gives the place within an epoch.
    """

    # Whether large JPEGs are decoded at a reduced scale. Set on the class, it also reaches loaders that are built anew.
    reduce = True

    # There is no `__init__`, since frameworks build a loader anew from the signature of that.

    def explain(self) -> str:
        """Runs a few samples both ways, and tells the gain, the difference, and the lines that force pixels."""
        from ._explaining import explain

        return explain(self)

    def state_dict(self) -> dict[str, Any]:
        """The place after the latest batch of the latest loop. Any rank can load it."""
        return history_of(self).save(self)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next loop go on from a state, unless the sampler is set to another epoch before."""
        history = history_of(self)
        history.load(self, state)
        if history.resumed and (missing_name() or not can_resume(self)):
            history.leave_place()
            why = missing_name() or "an IterableDataset or in_order=False cannot resume"
            warnings.warn(f"recfeed: {why}, so the epoch starts over", stacklevel=2)

    def _get_iterator(self) -> Any:
        if missing_name():
            return super()._get_iterator()
        # Its classes inherit from private ones of PyTorch's.
        from ._loops import new_loop

        return new_loop(self)

    @property
    def _is_accelerate_prepared(self) -> bool:
        """Accelerate asks this just before it builds a loader of PyTorch's class from this one."""
        _accelerate.keep_class_of(DataLoader)
        return bool(vars(self).get("_is_accelerate_prepared", False))

    @_is_accelerate_prepared.setter
    def _is_accelerate_prepared(self, value: bool) -> None:
        self.__dict__["_is_accelerate_prepared"] = value

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_iterator": None, "_recfeed_history": copy.copy(history_of(self))}
