"""A sampler's own state as text, so that a loader's stays plain. It is no pickle, since loading one can run code."""

import json
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np


def to_text(state: Any) -> str:
    """Raises `TypeError` for what is not plain data, an array or a tensor."""
    return json.dumps(_tagged(state))


def from_text(text: str) -> Any:
    return json.loads(text, object_hook=_untagged)


def _tagged(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        return {"numpy": [value.tolist(), value.dtype.str]}
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, Mapping):
        return {"dict": [[_tagged(key), _tagged(item)] for key, item in value.items()]}
    if type(value) in (list, tuple, set, bytes):
        return {type(value).__name__: [_tagged(item) for item in value]}
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        return {"tensor": _tagged(value.detach().cpu().numpy())}
    raise TypeError(f"it holds a {type(value).__qualname__}")


def _untagged(tagged: dict[str, Any]) -> Any:
    ((kind, content),) = tagged.items()
    if kind == "numpy":
        return np.array(*content)[()]
    if kind == "tensor":
        import torch

        return torch.from_numpy(np.asarray(content))
    return {"dict": dict, "list": list, "tuple": tuple, "set": set, "bytes": bytes}[kind](content)
