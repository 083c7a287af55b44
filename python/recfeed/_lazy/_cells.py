"""The numbers of a lazy tensor or array.

Each has a real buffer, a *cell*, that stays unwritten until its numbers are needed. Views are real views of that
buffer, so the libraries check their arguments, and writes mean what they always do. Their strides tell what they show.
"""

import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._recfeed import address_of
from ._fetch import Array, Trail, current, replay
from ._picture import FLIP_ACROSS, FLIP_DOWN, SWAP_RED_AND_BLUE, Colour, Picture, require

Triple = tuple[float, float, float]
ONES: Triple = (1.0, 1.0, 1.0)
ZEROS: Triple = (0.0, 0.0, 0.0)
_NEGLIGIBLE_LEVEL = 1e-3

# The dtypes that a cell can have, each with the one of NumPy's that holds it.
STORED_AS: "dict[str, np.dtype[Any]]" = {
    "uint8": np.dtype(np.uint8),
    "float16": np.dtype(np.float16),
    "bfloat16": np.dtype(np.int16),
    "float32": np.dtype(np.float32),
    "float64": np.dtype(np.float64),
}


class Content(NamedTuple):
    picture: Picture
    # Its last step gives a NumPy array.
    trail: Trail
    dtype: str
    # A letter for each dimension: c, y and x, with y before x, or 1 for one that has a single place.
    axes: str
    # A float is level × scale + shift, by channel.
    scale: Triple = ONES
    shift: Triple = ZEROS
    # Indices, and the numbers that were assigned to them after all that.
    patches: tuple[tuple[Any, Array], ...] = ()
    # Whether its numbers may be rendered natively when code needs them, as those of `np.array(image)` may.
    renders_on_demand: bool = False

    def then(self, step: Callable[[Array], Array], **changes: Any) -> "Content":
        """After a call that reads all of the numbers."""
        require(not self.patches)
        return self._replace(trail=(*self.trail, step), **changes)

    def levels_of(self, numbers: Sequence[float]) -> Colour:
        """The colour that becomes these numbers, of which there is one, or one for each channel. There may be none."""
        require(len(numbers) in (1, self.picture.channels))
        terms = zip([*numbers] * 3, self.scale, self.shift, strict=False)
        exact = [(float(number) - shift) / scale for number, scale, shift in terms][: self.picture.channels] * 3
        require(all(abs(level - round(level)) < _NEGLIGIBLE_LEVEL and 0 <= round(level) <= 255 for level in exact))
        return round(exact[0]), round(exact[1]), round(exact[2])

    def with_blue_first(self) -> "Content":
        """Only the picture's side of it. The caller adds the step."""
        picture = self.picture.then(SWAP_RED_AND_BLUE)
        return self._replace(picture=picture, scale=self.scale[::-1], shift=self.shift[::-1])

    def extents(self) -> dict[str, int]:
        return {"c": self.picture.channels, "y": self.picture.size[1], "x": self.picture.size[0], "1": 1}

    def shape(self) -> tuple[int, ...]:
        return tuple(map(self.extents().__getitem__, self.axes))

    def with_axes(self, axes: str) -> "Content":
        """It refuses other axes than its own, but one that has a single place may go by any fitting name."""
        if axes == self.axes:
            return self
        extents = self.extents()
        require(all(own == new or extents[own] == extents[new] == 1 for own, new in zip(self.axes, axes, strict=True)))
        return self._replace(axes=axes)


class Cell:
    __slots__ = ("buffer", "content", "was_rendered", "handles", "__weakref__")

    def __init__(self, content: Content, buffer: Array) -> None:
        self.buffer = buffer
        # It is None once the buffer holds the numbers.
        self.content: Content | None = content
        self.was_rendered = False
        # The stand-ins that show it, each with a method `become_real`.
        self.handles: list[weakref.ref[Any]] = []
        reference: weakref.ref[Any] = weakref.ref(self)
        content.picture.source.stand_ins.append(reference)
        content.picture.source.cells.append(reference)

    def fill(self, natively: bool = False) -> None:
        content = self.content
        if content is None:
            return
        if not natively and (fetch := current.fetch) is not None and not content.picture.is_as_decoded():
            natively = content.renders_on_demand or fetch.renders_on_demand
        # The program sees this very array, and may have made it read-only.
        was_writeable, self.buffer.flags.writeable = self.buffer.flags.writeable, True
        try:
            if natively:
                render(content, self.buffer, self)
            else:
                np.copyto(self.buffer, replay(content.picture.source, content.trail))
        finally:
            self.buffer.flags.writeable = was_writeable
        self.content = None

    def settle(self) -> None:
        """One that was in a batch keeps the numbers that it had there."""
        self.fill(natively=self.was_rendered)
        for reference in self.handles:
            if (handle := reference()) is not None:
                handle.become_real()
        self.handles.clear()

    def content_of(self, view: Array) -> Content:
        """What a view of the buffer shows. It refuses one that is no image, such as one channel or every second row."""
        content = self.content
        require(content is not None)
        assert content is not None
        return content if view is self.buffer else _seen_through(content, self.buffer, view)

    def write(self, view: Array, out: Array) -> None:
        """Renders a view natively, into an array of its shape and dtype."""
        content = self.content
        if content is not None and view is not self.buffer:
            try:
                content = self.content_of(view)
            except Exception:
                self.fill(natively=True)
                content = None
        if content is None:
            np.copyto(out, view)
        else:
            render(content, out, self)
        self.was_rendered = True


class Window(NamedTuple):
    """The part of a buffer that a view shows."""

    first: dict[str, int]
    extents: dict[str, int]
    # The axes along which it runs backwards.
    backwards: str
    axes: str


def window_of(content: Content, buffer: Array, view: Array) -> Window:
    require(view.dtype == buffer.dtype and view.size > 0)
    layout = zip(content.axes, buffer.shape, buffer.strides, strict=True)
    names = {stride: name for name, side, stride in layout if side > 1}
    first = dict.fromkeys("cyx", 0)
    offset = address_of(view) - address_of(buffer)
    require(0 <= offset < buffer.nbytes)
    for stride in sorted(names, reverse=True):
        first[names[stride]], offset = divmod(offset, stride)
    extents, whole = dict.fromkeys("cyx", 1), content.extents()
    axes = backwards = ""
    for side, stride in zip(view.shape, view.strides, strict=True):
        if side == 1:
            axes += "1"
            continue
        require(abs(stride) in names and names[abs(stride)] not in axes)
        name = names[abs(stride)]
        axes += name
        extents[name] = side
        if stride < 0:
            backwards += name
            first[name] -= side - 1
        require(first[name] >= 0 and first[name] + side <= whole[name])
    return Window(first, extents, backwards, axes)


def _seen_through(content: Content, buffer: Array, view: Array) -> Content:
    first, extents, backwards, axes = window_of(content, buffer, view)
    require(extents["c"] == content.picture.channels)
    if "c" in backwards:
        content = content.with_blue_first()
    picture = content.picture.window(first["x"], first["y"], (extents["x"], extents["y"]))
    if "x" in backwards:
        picture = picture.then(FLIP_ACROSS)
    if "y" in backwards:
        picture = picture.then(FLIP_DOWN)
    if "y" in axes.partition("x")[2]:
        picture = picture.transposed()
        axes = axes.translate(str.maketrans("xy", "yx"))
    return content.then(viewing(buffer, view), picture=picture, axes=axes)


def viewing(buffer: Array, view: Array) -> Callable[[Array], Array]:
    """The step that takes the same view of other numbers."""
    shape, strides, offset = view.shape, view.strides, address_of(view) - address_of(buffer)
    order = sorted(range(buffer.ndim), key=buffer.strides.__getitem__, reverse=True)
    return lambda whole: np.ndarray(shape, whole.dtype, np.ascontiguousarray(whole.transpose(order)), offset, strides)


def render(content: Content, out: Array, cell: Cell) -> None:
    source = content.picture.source
    others = (reference() for reference in source.cells)
    later = [
        other.content.picture.ops
        for other in others
        if other is not None and other is not cell and other.content is not None and not other.was_rendered
    ]
    dtype = "float32" if content.dtype == "float64" else content.dtype
    planes, pixels = _in_order(content, out, "cyx"), None
    if not planes.flags.c_contiguous and planes.strides[0] < planes.strides[2]:
        pixels = planes.transpose(1, 2, 0)
    target = planes if pixels is None else pixels
    is_direct = target.flags.c_contiguous and dtype == content.dtype
    room = target if is_direct else np.empty(target.shape, STORED_AS[dtype])
    form = content.picture.size, dtype, pixels is not None
    scaling = content.scale, content.shift
    try:
        source.jpeg.render(source.reduces, content.picture.ops, later, scaling, form, room.reshape(-1).view(np.uint8))
    except (ValueError, MemoryError, RuntimeError):
        np.copyto(out, replay(source, content.trail))
        return
    if not is_direct:
        np.copyto(target, room)
    for index, numbers in content.patches:
        out[index] = numbers
    if (fetch := current.fetch) is not None:
        fetch.rendered.append(source)
        fetch.rendered_bytes += out.nbytes


def _in_order(content: Content, array: Array, order: str) -> Array:
    """A view with just these three axes."""
    axes = content.axes
    if axes == order:
        return array
    array = array[tuple(0 if name == "1" else slice(None) for name in axes) + (None,) * len(set(order) - set(axes))]
    axes = axes.replace("1", "") + "".join(name for name in order if name not in axes)
    return array.transpose([axes.index(name) for name in order])
