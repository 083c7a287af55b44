"""The `keys` of a reader."""

from collections.abc import Callable, Iterable, Iterator, MutableSequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._records import Keys


class KeyList(MutableSequence[Any]):
    """Acts as a list. It makes one, with a Python object for each key, only when it is first changed."""

    def __init__(self, stored: Keys) -> None:
        self._keys: Keys | list[Any] = stored

    @property
    def is_changed(self) -> bool:
        return isinstance(self._keys, list)

    def _list(self) -> list[Any]:
        if not isinstance(self._keys, list):
            self._keys = list(self._keys)
        return self._keys

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, index: Any) -> Any:
        return self._keys[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._keys)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __setitem__(self, index: Any, key: Any) -> None:
        self._list()[index] = key

    def __delitem__(self, index: Any) -> None:
        del self._list()[index]

    def insert(self, index: int, value: Any) -> None:
        self._list().insert(index, value)

    def sort(self, *, key: Callable[[Any], Any] | None = None, reverse: bool = False) -> None:
        self._list().sort(key=key, reverse=reverse)

    def copy(self) -> list[Any]:
        return list(self)

    def __add__(self, other: Iterable[Any]) -> list[Any]:
        return [*self, *other]

    def __radd__(self, other: Iterable[Any]) -> list[Any]:
        return [*other, *self]

    def __mul__(self, times: int) -> list[Any]:
        return list(self) * times

    __rmul__ = __mul__

    def __eq__(self, other: object) -> bool:
        return self._keys == (other._keys if isinstance(other, KeyList) else other)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self._keys, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def __repr__(self) -> str:
        return repr(self._keys)
