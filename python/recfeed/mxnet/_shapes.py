"""The codes in a shape that MXNet's `reshape` takes."""

from collections import deque
from collections.abc import Sequence

SAME, INFERRED, THE_REST, MERGED, SPLIT = 0, -1, -2, -3, -4


def decoded_shape(old: Sequence[int], codes: Sequence[int], reverse: bool) -> list[int]:
    """The shape in NumPy's terms. Each code takes its turn of the old axes, from the last on with `reverse`."""
    step = -1 if reverse else 1
    axes, waiting, shape = deque(old[::step]), deque(codes[::step]), []
    try:
        while waiting:
            code = waiting.popleft()
            if code == SAME:
                shape.append(axes.popleft())
            elif code == THE_REST:
                shape.extend(axes)
                axes.clear()
            elif code == MERGED:
                shape.append(axes.popleft() * axes.popleft())
            elif code == SPLIT:
                shape.extend(_split(axes.popleft(), waiting.popleft(), waiting.popleft()))
            else:
                shape.append(code)
                if axes:
                    axes.popleft()
    except (IndexError, ArithmeticError):
        raise ValueError(f"the shape {tuple(codes)} does not fit an array of shape {tuple(old)}") from None
    return shape[::step]


def _split(length: int, first: int, second: int) -> tuple[int, int]:
    parts = (length // second if first == INFERRED else first, length // first if second == INFERRED else second)
    if min(parts) < 1 or parts[0] * parts[1] != length:
        raise ArithmeticError
    return parts
