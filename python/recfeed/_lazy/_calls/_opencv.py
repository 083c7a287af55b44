"""OpenCV's calls on a lazy array. All of its other functions and methods are guarded."""

import math
import operator
import sys
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType
from typing import Any

import cv2
import numpy as np

from ..._recfeed import Op
from .._array import LazyArray, content_of, new_array, overwrite
from .._cells import Content
from .._fetch import Array
from .._guards import Guards, guarded
from .._picture import BLACK, FLIP_ACROSS, FLIP_DOWN, Colour, Size, require
from .._wrapping import Swap, names_in

Real = Callable[..., Any]

_CURVES = {
    cv2.INTER_NEAREST: "nearest",
    cv2.INTER_LINEAR: "bilinear",
    cv2.INTER_LINEAR_EXACT: "bilinear",
    cv2.INTER_CUBIC: "cubic",
    cv2.INTER_AREA: "area",
    cv2.INTER_LANCZOS4: "lanczos",
}
_BORDERS = {
    cv2.BORDER_CONSTANT: "constant",
    cv2.BORDER_REPLICATE: "edge",
    cv2.BORDER_REFLECT: "symmetric",
    cv2.BORDER_REFLECT_101: "reflect",
}
# `_opencv_reading` wraps them, and they take no image.
_READING = "imread", "imdecode"


def _namespaces() -> list[dict[str, Any]]:
    return [names_in(module) for name, module in list(sys.modules.items()) if name.partition(".")[0] == "cv2"]


class _OpenCvGuards(Guards):
    _has_guarded_methods = False

    def others(self) -> Iterator[Swap]:
        recorded = {id(vars(cv2)[target.partition(":")[2]]) for target in self._handlers}
        for namespace in _namespaces():
            for name, function in list(namespace.items()):
                is_function = isinstance(function, BuiltinFunctionType | FunctionType)
                if is_function and id(function) not in recorded and name not in _READING and not name.startswith("_"):
                    yield Swap(namespace, name, function, guarded(function))

    def wrap(self) -> None:
        """The thousands of methods are guarded once and for all, since that takes longer than a batch."""
        super().wrap()
        if self.is_on and not self._has_guarded_methods:
            kinds = {value for names in _namespaces() for value in names.values() if isinstance(value, type)}
            for kind in kinds:
                if kind.__module__.partition(".")[0] == "cv2" and kind.__base__ is not Exception:
                    _guard_methods(kind)
            self._has_guarded_methods = True


def _guard_methods(kind: type) -> None:
    for name, method in list(vars(kind).items()):
        if isinstance(method, staticmethod):
            setattr(kind, name, staticmethod(guarded(method.__func__)))
        elif isinstance(method, MethodDescriptorType) or name == "__init__":
            setattr(kind, name, guarded(method))


LIBRARY = _OpenCvGuards()
LIBRARY.further_swaps = LIBRARY.others


def image_in(array: Any) -> Content:
    """It refuses an array that OpenCV would not take for this image."""
    content = content_of(array)
    require(content.dtype != "float16")
    return content.with_axes("yxc" if array.ndim == 3 else "yx")


def _result(content: Content, step: Callable[[Array], Array], dst: Any, **changes: Any) -> Any:
    """OpenCV gives an image of one channel two dimensions, and writes into a `dst` that fits."""
    content = content.then(step, **changes)
    content = content._replace(axes="yxc" if content.picture.channels == 3 else "yx")
    if dst is None:
        return new_array(content)
    # It refuses one whose pixels do not lie side by side.
    require(type(dst) is LazyArray and dst._view[0].flags.c_contiguous and dst.strides[0] >= dst._view[0].nbytes)
    overwrite(dst, content)
    return dst


def _whole_size(sides: Any) -> Size:
    require(type(sides) in (tuple, list))
    width, height = map(operator.index, sides)
    return width, height


def _fill(content: Content, value: Any) -> tuple[Colour, tuple[float, ...]]:
    """The colour, and a copy of the value. OpenCV gives 0 to the channels that it has no number for."""
    given = () if value is None else tuple(value) if type(value) in (tuple, list) else (value,)
    require(len(given) <= 4 and all(type(number) in (int, float) for number in given))
    return content.levels_of((*given, 0, 0, 0)[: content.picture.channels]), given or (0,)


@LIBRARY.wraps("cv2:cvtColor")
def _change_channels(real: Real, src: Any, code: Any, dst: Any = None) -> Any:
    content, code = image_in(src), operator.index(code)
    is_grey = content.picture.channels == 1
    require(content.dtype != "float64" and is_grey == (code == cv2.COLOR_GRAY2RGB))
    if code in (cv2.COLOR_BGR2RGB, cv2.COLOR_BGR2GRAY):
        content = content.with_blue_first()
    if code != cv2.COLOR_BGR2RGB:
        require(code in (cv2.COLOR_BGR2GRAY, cv2.COLOR_RGB2GRAY, cv2.COLOR_GRAY2RGB))
        require(len(set(content.scale)) == len(set(content.shift)) == 1)
        content = content._replace(picture=content.picture.with_channels(3 if is_grey else 1))
    return _result(content, lambda image: real(image, code), dst)


@LIBRARY.wraps("cv2:resize")
def _resize(
    real: Real, src: Any, dsize: Any, dst: Any = None, fx: Any = 0, fy: Any = 0, interpolation: Any = cv2.INTER_LINEAR
) -> Any:
    content, curve = image_in(src), _CURVES[operator.index(interpolation)]
    size, part = (0, 0) if dsize is None else _whole_size(dsize), None
    require(type(fx) in (int, float) and type(fy) in (int, float))
    given = size
    if size == (0, 0):
        # The factors then hold exactly, although the sides are rounded.
        width, height = content.picture.size
        size = round(width * fx), round(height * fy)
        if size != (width * fx, height * fy):
            part = 0, 0, size[0] / fx, size[1] / fy
            require(part[2] <= width and part[3] <= height and curve not in ("nearest", "area"))
    picture = content.picture.then(Op.resize(size, curve, False, part), size)
    return _result(content, lambda image: real(image, given, None, fx, fy, interpolation), dst, picture=picture)


@LIBRARY.wraps("cv2:flip")
def _flip(real: Real, src: Any, flipCode: Any, dst: Any = None) -> Any:
    content, code = image_in(src), operator.index(flipCode)
    picture = content.picture if code == 0 else content.picture.then(FLIP_ACROSS)
    return _result(
        content, lambda image: real(image, code), dst, picture=picture if code > 0 else picture.then(FLIP_DOWN)
    )


@LIBRARY.wraps("cv2:transpose")
def _transpose(real: Real, src: Any) -> Any:
    content = image_in(src)
    return _result(content, real, None, picture=content.picture.transposed())


@LIBRARY.wraps("cv2:rotate")
def _rotate(real: Real, src: Any, rotateCode: Any) -> Any:
    content, code = image_in(src), operator.index(rotateCode)
    last_flip = {
        cv2.ROTATE_90_CLOCKWISE: FLIP_ACROSS,
        cv2.ROTATE_180: FLIP_DOWN,
        cv2.ROTATE_90_COUNTERCLOCKWISE: FLIP_DOWN,
    }
    picture = content.picture.then(FLIP_ACROSS) if code == cv2.ROTATE_180 else content.picture.transposed()
    return _result(content, lambda image: real(image, code), None, picture=picture.then(last_flip[code]))


@LIBRARY.wraps("cv2:copyMakeBorder")
def _add_border(
    real: Real, src: Any, top: Any, bottom: Any, left: Any, right: Any, borderType: Any, *, value: Any = None
) -> Any:
    content, border = image_in(src), _BORDERS[operator.index(borderType)]
    top, bottom, left, right = sides = tuple(map(operator.index, (top, bottom, left, right)))
    require(min(sides) >= 0)
    fill, value = _fill(content, value) if border == "constant" else (BLACK, None)
    picture = content.picture.padded(left, top, right, bottom, border, fill)
    return _result(content, lambda image: real(image, *sides, borderType, value=value), None, picture=picture)


@LIBRARY.wraps("cv2:warpAffine")
def _warp(
    real: Real,
    src: Any,
    M: Any,
    dsize: Any,
    *,
    flags: Any = cv2.INTER_LINEAR,
    borderMode: Any = cv2.BORDER_CONSTANT,
    borderValue: Any = None,
) -> Any:
    """The nearest pixel is left to OpenCV, whose versions round to different ones."""
    content, size, border = image_in(src), _whole_size(dsize), _BORDERS[operator.index(borderMode)]
    require(type(M) is np.ndarray and M.shape == (2, 3) and M.dtype in (np.float32, np.float64))
    require(operator.index(flags) & ~cv2.WARP_INVERSE_MAP == cv2.INTER_LINEAR)
    matrix = M.copy()
    a, b, c, d, e, f = backward = matrix.ravel().tolist()
    if not flags & cv2.WARP_INVERSE_MAP:
        backward = [term / (a * e - b * d) for term in (e, -b, b * f - c * e, -d, a, c * d - a * f)]
    fill, value = _fill(content, borderValue) if border == "constant" else (BLACK, None)
    picture = content.picture.warped(backward, size, border, fill)
    return _result(
        content, lambda image: real(image, matrix, size, None, flags, borderMode, value), None, picture=picture
    )


@LIBRARY.wraps("cv2:LUT")
def _look_up(real: Real, src: Any, lut: Any, dst: Any = None) -> Any:
    content = image_in(src)
    require(type(lut) is np.ndarray and content.dtype == "uint8" and lut.dtype == np.uint8)
    is_for_each_channel = lut.shape in ((1, 256, 3), (256, 1, 3)) and content.picture.channels == 3
    require(is_for_each_channel or lut.shape in ((256,), (1, 256), (256, 1)))
    table = lut.copy()
    picture = content.picture.then(Op.table(table.reshape(256, -1).T.tobytes()))
    return _result(content, lambda image: real(image, table), dst, picture=picture)


@LIBRARY.wraps("cv2:GaussianBlur")
def _blur(real: Real, src: Any, ksize: Any, sigmaX: Any) -> Any:
    content, taps = image_in(src), _whole_size(ksize)
    require(type(sigmaX) in (int, float))
    return _result(
        content, lambda image: real(image, taps, sigmaX), None, picture=content.picture.blurred(sigmaX, taps)
    )


@LIBRARY.wraps("cv2:sepFilter2D")
def _filter(real: Real, src: Any, ddepth: Any, kernelX: Any, kernelY: Any) -> Any:
    """Albumentations blurs so, with a Gaussian of its own making."""
    content, kernel = image_in(src), kernelX.copy()
    require(ddepth == -1 and kernelY is kernelX and kernel.ndim == 1 and kernel.dtype in (np.float32, np.float64))
    radius = len(kernel) // 2
    deviation = (2 * math.log(float(kernel[radius]) / float(kernel[radius + 1]))) ** -0.5
    gaussian = np.exp(-0.5 * (np.arange(-radius, radius + 1) / deviation) ** 2)
    require(np.abs(gaussian / gaussian.sum() - kernel).sum() < 1e-3)
    picture = content.picture.blurred(deviation, (len(kernel), len(kernel)))
    return _result(content, lambda image: real(image, -1, kernel, kernel), None, picture=picture)
