"""Puts items together, and moves the arrays of a batch through the loader's memory."""

import copy
import functools
import sys
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Stacked:
    """Arrays that are stacked as they are copied into the batch, which spares a second copy."""

    def __init__(self, items: Sequence[Any]) -> None:
        if all(map(_is_tensor, items)) and len(dtypes := {item.dtype for item in items}) > 1:
            common = functools.reduce(sys.modules["torch"].promote_types, dtypes)
            items = [item.to(common) for item in items]
        self.kind = _as_array(items[0])[1] if _is_tensor(items[0]) else "numpy"
        pieces = items if self.kind == "numpy" else [_as_array(item)[0] for item in items]
        self.pieces = [np.asarray(piece, order="C") for piece in pieces]
        shape, dtype = self.pieces[0].shape, self.pieces[0].dtype
        if any(piece.dtype != dtype for piece in self.pieces):
            self.pieces = _promoted(self.pieces)
            dtype = self.pieces[0].dtype
        for row, piece in enumerate(self.pieces):
            if piece.shape != shape or piece.dtype != dtype:
                raise ValueError(f"row {row} is {piece.dtype} of shape {piece.shape}, but row 0 is {dtype} of {shape}")


def _promoted(pieces: list[Array]) -> list[Array]:
    """Numbers in one dtype. As in PyTorch, integers beside floats do not widen those."""
    dtypes = {piece.dtype for piece in pieces}
    if any(dtype.kind not in "biufc" for dtype in dtypes):
        return pieces
    common = np.result_type(*({dtype for dtype in dtypes if dtype.kind in "fc"} or dtypes))
    return [piece.astype(common, copy=False) for piece in pieces]


class Subclassed:
    """The fields of a container of the user's own class, which is made once they are arrays again."""

    def __init__(self, model: Any, fields: Any) -> None:
        self.model, self.fields = model, fields


class Slot(NamedTuple):
    """Stands in a batch for an array that travels apart from it."""

    number: int
    dtype: Any
    shape: tuple[int, ...]
    kind: str


def _is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _is_tensor_subclass(value: object) -> bool:
    torch = sys.modules.get("torch")
    return (
        torch is not None and isinstance(value, torch.Tensor) and type(value) not in (torch.Tensor, torch.nn.Parameter)
    )


def _as_array(tensor: Any) -> tuple[Array, str]:
    torch = sys.modules["torch"]
    if tensor.dtype == torch.bfloat16:
        return tensor.detach().view(torch.int16).numpy(), "bfloat16"
    return tensor.detach().numpy(), "torch"


def _like(model: tuple[Any, ...] | list[Any], fields: list[Any]) -> Any:
    return type(model)(*fields) if hasattr(model, "_fields") else tuple(fields) if isinstance(model, tuple) else fields


def in_class_of(model: Any, fields: Any) -> Any:
    """A dict or list as a container like `model`. It stays as it is if that class cannot be made so."""
    try:
        made: Any = copy.copy(model) if isinstance(model, (MutableMapping, list)) else model
        # A dict that is its own `__dict__` would leave its old values in the copy's.
        if made is model or getattr(model, "__dict__", None) is model:
            return type(made)(fields)
        for key, field in fields.items() if isinstance(fields, dict) else enumerate(fields):
            made[key] = field
    except (TypeError, ValueError):
        return fields
    return made


def _keeping_class(first: Any, fields: Any) -> Any:
    if type(first) in (dict, list, tuple, MappingProxyType) or hasattr(type(first), "_fields"):
        return fields
    # The model travels with the batch, so it leaves the first item's data behind if it can.
    blanks = dict.fromkeys(fields) if isinstance(fields, dict) else [None] * len(fields)
    model = in_class_of(first, blanks)
    return Subclassed(first if model is blanks else model, fields)


def numbers(items: Sequence[Any]) -> Array:
    """Python's integers are int64, also where NumPy would take them for 32 bits."""
    array = np.array(items)
    return array.astype(np.int64) if array.dtype == np.int32 and _holds_python_integer(items) else array


def _holds_python_integer(value: Any) -> bool:
    return any(map(_holds_python_integer, value)) if isinstance(value, (list, tuple)) else type(value) is int


def columns(items: Sequence[Any]) -> list[tuple[Any, ...]]:
    if len(lengths := set(map(len, items))) > 1:
        raise ValueError(f"the items have different numbers of fields: {sorted(lengths)}")
    return list(zip(*items, strict=True))


def default_collate(items: Sequence[Any]) -> Any:
    first = items[0]
    if _is_tensor_subclass(first):
        # The class itself decides what stacking gives.
        return sys.modules["torch"].stack(list(items)).detach()
    if isinstance(first, np.ma.MaskedArray):
        return np.ma.stack(items)
    if _is_tensor(first) or (isinstance(first, np.ndarray) and not first.dtype.hasobject):
        return Stacked(items)
    if isinstance(first, (int, float, complex, np.number, np.bool_)):
        return numbers(items)
    if isinstance(first, Mapping):
        return _keeping_class(first, {key: default_collate([item[key] for item in items]) for key in first})
    if isinstance(first, (tuple, list)):
        return _keeping_class(first, _like(first, [default_collate(column) for column in columns(items)]))
    return list(items)


def walk(value: Any, change: Callable[[Any], Any], subclassed: Callable[[Any, Any], Any] = Subclassed) -> Any:
    """A copy of tuples, lists and dicts within each other, with all else changed."""
    if type(value) is dict:
        return {key: walk(field, change, subclassed) for key, field in value.items()}
    if type(value) in (tuple, list) or (
        isinstance(value, tuple) and hasattr(value, "_fields") and type(value) is not Slot
    ):
        return _like(value, [walk(field, change, subclassed) for field in value])
    if type(value) is Subclassed:
        return subclassed(value.model, walk(value.fields, change, subclassed))
    return change(value)


def zeroed(item: Any) -> Any:
    def zero(value: Any) -> Any:
        if _is_tensor(value):
            return value.new_zeros(value.shape)
        if isinstance(value, np.ndarray):
            return np.zeros_like(value)
        if isinstance(value, Mapping):
            return in_class_of(value, zeroed(dict(value)))
        if isinstance(value, (tuple, list)):
            return in_class_of(value, zeroed(list(value)))
        return type(value)(0) if type(value) in (bool, int, float) or isinstance(value, np.number) else value

    return walk(item, zero)


def take_arrays_out(batch: Any) -> tuple[Any, list[list[Array]]]:
    arrays: list[list[Array]] = []

    def take(value: Any) -> Any:
        if isinstance(value, Stacked):
            pieces, kind, shape = value.pieces, value.kind, (len(value.pieces), *value.pieces[0].shape)
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject and not isinstance(value, np.ma.MaskedArray):
            pieces, kind, shape = [np.asarray(value, order="C")], "numpy", value.shape
        elif _is_tensor_subclass(value):
            return value
        elif _is_tensor(value) and value.device.type == "cpu" and value.layout == sys.modules["torch"].strided:
            array, kind = _as_array(value)
            pieces, shape = [np.asarray(array, order="C")], array.shape
        else:
            return value
        arrays.append(pieces)
        dtype = pieces[0].dtype
        # A name is much quicker to pickle.
        return Slot(len(arrays) - 1, dtype.str if dtype.kind in "biufc" else dtype, shape, kind)

    return walk(batch, take), arrays


def put_arrays_back(skeleton: Any, array_of: Callable[[Slot], Any]) -> Any:
    return walk(skeleton, lambda value: array_of(value) if type(value) is Slot else value, in_class_of)
