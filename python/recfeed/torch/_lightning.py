"""Lightning tells a loader neither its epoch nor, after the end of one, that the run was resumed."""

import functools
import sys
from typing import Any

from ._history import History

_MODULES = "lightning.pytorch.loops.fit_loop", "pytorch_lightning.loops.fit_loop"


def follow() -> None:
    """Tells the loaders when a training epoch starts. Lightning calls `iter` before that, and `next` after."""
    for module in _MODULES:
        kind: Any = getattr(sys.modules.get(module), "_FitLoop", None)
        start = getattr(kind, "on_advance_start", None)
        if start is not None and not hasattr(start, "tells_recfeed"):
            kind.on_advance_start = _telling(start)


def _telling(start: Any) -> Any:
    @functools.wraps(start)
    def on_advance_start(loop: Any) -> None:
        start(loop)
        _tell(loop)

    vars(on_advance_start)["tells_recfeed"] = True
    return on_advance_start


def _tell(loop: Any) -> None:
    loaders = getattr(getattr(loop, "_combined_loader", None), "flattened", [])
    stateful = [loader for loader in loaders if hasattr(loader, "state_dict") and hasattr(loader, "load_state_dict")]
    # Those of a checkpoint from the end of an epoch, which Lightning never loads.
    unloaded = getattr(loop, "_combined_loader_states_to_load", [])
    states = dict(zip(map(id, stateful), unloaded, strict=True)) if len(unloaded) == len(stateful) else {}
    for loader in loaders:
        history: History | None = getattr(loader, "__dict__", {}).get("_recfeed_history")
        if history is None:
            continue
        if id(loader) in states and "taken" in states[id(loader)]:
            history.load(loader, states[id(loader)])
            history.leave_place()
            loop._combined_loader_states_to_load = []
        if loop.trainer.ckpt_path is not None:
            history.go_on_after(loader, loop.trainer.global_step)
        history.enter_epoch(loop.trainer.current_epoch)
