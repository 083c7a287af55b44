"""Lazy arrays beside NumPy's and OpenCV's own."""

import copy
import ctypes
import functools
import hashlib
import pickle
import random
import statistics
import subprocess
import sys
import threading

import cv2
import numpy as np
import pytest
import torch
from beside import Made, assert_exact, assert_recorded, both_ways, differences, drawn, encoded, opened
from PIL import Image
from torch.utils import data
from torchvision.transforms import functional as F

from recfeed._lazy._fetch import current
from recfeed.torch import DataLoader

JPEGS = [encoded(0), encoded(1, size=(61, 83)), encoded(2, progressive=True), encoded(3, "L")]
TURN = np.array([[0.9, 0.2, -4.0], [-0.25, 1.1, 7.3]])
GAMMA = (np.linspace(0, 1, 256) ** 0.8 * 255).astype(np.uint8)


def decoded(content, flags=cv2.IMREAD_COLOR):
    return cv2.imdecode(np.frombuffer(content, np.uint8), flags)


def image(seed=0):
    return decoded(JPEGS[seed % 4])


def is_lazy(array):
    return type(array).__mro__ != np.ndarray.__mro__


def painted(array):
    array[5:20, 10:40] = (1, 2, 250)
    array[30:40] = 7
    return cv2.flip(array, 0)


def patched(array):
    array[5:20, 10:40, 1] = np.arange(30)
    return array


def scaled_in_place(array):
    array = array.astype(np.float32)
    same = array
    array /= 255
    array -= [0.4, 0.5, 0.6]
    return same


def changed_under_a_view(array):
    view, own = array[2:50, 3:40], array.copy()
    assert cv2.flip(array, 1, array) is array
    return view, own


def restoration_patch(array):
    array = (array.astype(np.float32) / 255.0)[10:42, 20:52, ...]
    cv2.flip(array, 1, array)
    return cv2.cvtColor(array.transpose(1, 0, 2), cv2.COLOR_BGR2RGB)


RECORDED = {
    "colours": lambda x: [
        cv2.cvtColor(x, code) for code in (cv2.COLOR_BGR2RGB, cv2.COLOR_BGR2GRAY, cv2.COLOR_RGB2GRAY)
    ],
    "grey and back": lambda x: cv2.cvtColor(cv2.cvtColor(x, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR),
    "resize": lambda x: [cv2.resize(x, size, interpolation=way) for size in ((40, 30), (130, 50)) for way in range(6)],
    "factors": lambda x: (cv2.resize(x, None, fx=2, fy=3), cv2.resize(x[:61, :61], (0, 0), fx=0.4, fy=0.4)),
    "flips": lambda x: [*(cv2.flip(x, code) for code in (-1, 0, 1)), cv2.transpose(x), np.fliplr(x), np.rot90(x, 3)],
    "turns": lambda x: [cv2.rotate(x, code) for code in range(3)],
    "slices": lambda x: (
        x[10:50, np.int64(5) : -5],
        x[::-1, :, ::-1],
        x[..., [2, 1, 0]],
        x.transpose(2, 0, 1)[None],
        x.T,
    ),
    "borders": lambda x: [cv2.copyMakeBorder(x, 1, 20, 3, 0, way, value=(9, 99)) for way in (0, 1, 2, 4)],
    "pad": lambda x: (
        np.pad(x, [(1, 2), (3, 4), (0, 0)], constant_values=9),
        np.pad(x, [(9, 0), (0, 9), (0, 0)], "reflect"),
    ),
    "warps": lambda x: [
        cv2.warpAffine(x, TURN, (60, 60), borderMode=way, borderValue=(114,) * 3) for way in (0, 1, 2, 4)
    ],
    "inverse warp": lambda x: cv2.warpAffine(x, TURN, (60, 70), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP),
    "tables": lambda x: (cv2.LUT(x, GAMMA), cv2.LUT(x, np.dstack([GAMMA, GAMMA // 2, 255 - GAMMA]))),
    "blur": lambda x: cv2.GaussianBlur(x, (7, 5), 1.3),
    "arithmetic": lambda x: (
        x / 255,
        (x.astype("float32") - np.float32([100, 110, 120])) * 0.02,
        1 - x / np.float32(255),
    ),
    "floats reversed": lambda x: cv2.resize(((x - np.array([1.0, 50.0, 99.0])) / 255)[..., ::-1], (30, 30)),
    "copies": lambda x: (
        x.copy(),
        np.copy(x.T),
        np.array(x, np.float32),
        np.ascontiguousarray(x[::-1]),
        copy.deepcopy(x),
    ),
    "painted": painted,
    "patched": patched,
    "in place": scaled_in_place,
    "under a view": changed_under_a_view,
    "restoration": restoration_patch,
    "tensors": lambda x: (
        torch.from_numpy(x).permute(2, 0, 1) / 255,
        torch.tensor(x.T),
        torch.as_tensor(x, dtype=torch.half),
    ),
    "to_tensor": lambda x: (F.to_tensor(x), F.to_tensor(Image.fromarray(x[5:50, 5:50]).resize((20, 20)))),
    "stack": lambda x: (
        np.stack([x, x[::-1], np.zeros_like(x)]),
        data.default_collate([x, x]),
        data.default_convert(x),
    ),
}


@pytest.mark.parametrize("name", RECORDED)
def test_a_recorded_call_is_within_rounding_and_the_library_repeats_it_exactly(name):
    def forced(value):
        if isinstance(value, list | tuple):
            return [forced(part) for part in value]
        return value.shape, value.neg() if torch.is_tensor(value) else (value.flags.c_contiguous, value.tobytes())

    assert_recorded(lambda seed: RECORDED[name](image(seed)), 4)
    if name not in ("stack", "restoration"):
        assert_exact(lambda: forced(RECORDED[name](image())))


@pytest.mark.parametrize("flags", [-1, 0, 1, 4, 128, 129, getattr(cv2, "IMREAD_COLOR_RGB", 1)])
def test_a_file_is_read_with_the_flags_and_turned_as_opencv_turns_it(flags, tmp_path):
    for orientation in range(10):
        exif = Image.Exif()
        exif[0x0112] = orientation
        drawn(orientation).convert("RGB" if orientation % 4 else "L").save(tmp_path / f"{orientation}.jpg", exif=exif)
    assert_recorded(lambda seed: cv2.imread(str(tmp_path / f"{seed}.jpg"), flags), 10)


def test_what_is_no_flawless_jpeg_is_read_or_refused_by_opencv(tmp_path):
    files = {
        "cut": JPEGS[0][:-900],
        "png": encoded(0, kind="PNG"),
        "cmyk": encoded(0, "CMYK"),
        "text": b"no",
        "empty": b"",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        assert_exact(lambda content=content: decoded(content))
    for name in *files, "missing", "":
        assert_exact(lambda name=name: cv2.imread(str(tmp_path / name)))
    assert_exact(lambda: decoded(JPEGS[0], cv2.IMREAD_REDUCED_COLOR_2))


def test_the_nearest_pixel_is_exact():
    for seed, size in enumerate([(40, 30), (131, 97), (7, 200), (48, 36)]):
        assert_exact(lambda: cv2.resize(image(seed)[3:, 5:], size, interpolation=cv2.INTER_NEAREST))  # noqa: B023
        assert_exact(lambda: np.asarray(opened(JPEGS[seed]).resize(size, Image.NEAREST)) > 100)  # noqa: B023
        assert_exact(lambda: cv2.warpAffine(image(seed), TURN, size, flags=cv2.INTER_NEAREST))  # noqa: B023


def test_an_array_of_a_lazy_image_is_lazy_or_rendered_natively():
    def resized(seed):
        return opened(JPEGS[seed % 4]).resize((50, 40))

    def there_and_back(seed):
        array = np.array(resized(seed))
        lazy.append(is_lazy(array))
        return F.to_tensor(Image.fromarray(array[5:35, 9:39]))

    lazy = []
    assert_recorded(there_and_back, 4)
    assert lazy == [True, False] * 4
    assert_recorded(lambda seed: (np.clip(np.asarray(resized(seed)), 20, 200), np.uint8(resized(seed))), 4)
    assert_exact(lambda: np.asarray(resized(0)).__setitem__(0, 1))
    assert_exact(lambda: np.array(opened(JPEGS[0])) % 2)


def test_a_mosaic_renders_only_what_shows():
    def mosaic(seed):
        canvas = np.full((60, 60, 3), 114, np.uint8)
        for place in range(4):
            top, left = 30 * (place // 2), 30 * (place % 2)
            canvas[top : top + 25, left : left + 30] = cv2.resize(image(seed + place), (100, 100))[40:65, 70:]
        sizes.append(getattr(current.fetch, "rendered_bytes", None))
        return canvas

    sizes = []
    assert_recorded(mosaic, 2)
    assert sizes == [4 * 25 * 30 * 3, None] * 2


def written_through(reach):
    def write(array):
        reach(array)[4:9] = 3
        return array.tobytes()

    return write


def shuffled(array):
    np.random.shuffle(array)
    return array.tobytes()


def in_a_thread(array):
    found = []
    thread = threading.Thread(target=lambda: found.append(cv2.medianBlur(array, 3)))
    thread.start()
    thread.join()
    return found


def reshaped(array):
    array.shape = (-1,)
    return array.tobytes(), array.shape


def frozen(array):
    array.flags.writeable = False
    array[0] = 1


UNRECORDED = {
    "types": lambda x: (
        isinstance(x, np.ndarray),
        type(x) == np.ndarray,  # noqa: E721
        type(x).__name__,
        np.isscalar(x),
        hasattr(x, "mode"),
    ),
    "dispatch": lambda x: {np.ndarray: 1}[type(x)],
    "numbers": lambda x: (
        x[3, 4, 1],
        x.mean(),
        x.max(axis=2),
        np.median(x),
        (x > 99).sum(),
        x + 9,
        x // 2,
        ~x,
        x[x > 200],
    ),
    "text": lambda x: (repr(x), str(x[:2, :2]), x[:2, :2].tolist(), len(x), [row.sum() for row in x]),
    "buffers": lambda x: (bytes(memoryview(x)), hashlib.sha1(x).hexdigest(), np.frombuffer(x, np.uint8), bytes(x.data)),
    "c": lambda x: ctypes.string_at(x.ctypes.data, x.nbytes),
    "pickle": lambda x: pickle.loads(pickle.dumps(x)),
    "opencv": lambda x: (
        cv2.Canny(x, 50, 99),
        cv2.imencode(".png", x)[1],
        cv2.split(x),
        cv2.hconcat([x, x]),
        cv2.UMat(x).get(),
    ),
    "submodule": lambda x: cv2.dnn.blobFromImage(image=x),
    "method": lambda x: cv2.createCLAHE().apply(cv2.cvtColor(x, cv2.COLOR_BGR2GRAY)),
    "drawing": lambda x: (cv2.circle(x, (30, 30), 9, (0, 0, 255), -1) is x, x.tobytes()),
    "hsv": lambda x: cv2.cvtColor(cv2.cvtColor(x, cv2.COLOR_BGR2HSV), cv2.COLOR_HSV2BGR, dst=x).tobytes(),
    "torch": lambda x: (torch.FloatTensor(x), torch.asarray(x), torch.from_dlpack(x), torch.tensor([x[:3], x[3:6]])),
    "pillow": lambda x: (Image.fromarray(x), Image.fromarray(x[..., 0]), Image.fromarray(x.astype(np.float32)[..., 1])),
    "ufunc": lambda x: (np.add(x, 1, out=x) is x, np.maximum.reduce(x), np.ones(3) * x > 9, np.where(x > 9, x, 0)),
    "joined": lambda x: (np.concatenate([x, x]), np.array([x, x]), np.dstack((x, x)), x.reshape(-1, 3) + 0, x[::2] + 0),
    "through asarray": written_through(lambda x: np.asarray(x, order="A")),
    "through a tensor": written_through(lambda x: torch.from_numpy(x)),
    "through a view": written_through(lambda x: x.transpose(1, 0, 2)[::-1]),
    "through a channel": written_through(lambda x: x[..., 1]),
    "through a copy": written_through(lambda x: x[..., [2, 1, 0]]),
    "shuffle": shuffled,
    "thread": in_a_thread,
    "shape": reshaped,
    "read-only": frozen,
    "bad index": lambda x: x[500],
    "bad size": lambda x: cv2.resize(x, (0, 5)),
    "bad code": lambda x: cv2.cvtColor(x, cv2.COLOR_GRAY2BGR),
    "bad dst": lambda x: cv2.flip(x[:, ::-1], 0, x[:, ::-1]),
    "bad strides": lambda x: torch.from_numpy(x[::-1]),
    "bad cast": lambda x: x.__itruediv__(2),
    "bad colour": lambda x: x.__setitem__(slice(3), (1, 2)),
    "truth": bool,
    "hash": lambda x: isinstance(pytest.raises(TypeError, hash, x).value, TypeError),
}


@pytest.mark.parametrize("name", UNRECORDED)
def test_any_other_use_gives_what_a_real_array_gives(name):
    def use():
        lazy.append(is_lazy(array := cv2.resize(image(), (50, 40))))
        return UNRECORDED[name](array)

    lazy = []
    assert_exact(use)
    assert lazy == [True, False]


def any_call(rng, x):
    def size():
        return rng.randint(20, 90), rng.randint(20, 90)

    calls = [
        lambda: cv2.resize(x, size(), interpolation=rng.randrange(1, 5)),
        lambda: cv2.flip(x, rng.randint(-1, 1), rng.choice([None, x])),
        lambda: cv2.cvtColor(x, rng.choice([cv2.COLOR_BGR2RGB, cv2.COLOR_BGR2GRAY, cv2.COLOR_GRAY2RGB])),
        lambda: cv2.copyMakeBorder(
            x, *rng.sample(range(12), 4), rng.randrange(5), value=rng.choice([0, 1, (9, 99, 199)])
        ),
        lambda: cv2.warpAffine(x, TURN, size(), borderMode=rng.randrange(5)),
        lambda: cv2.LUT(x, GAMMA),
        lambda: x[rng.randrange(5) :, : -rng.randint(1, 5)],
        lambda: x[:: rng.choice([1, -1]), :: rng.choice([1, -1, 2])],
        lambda: x[..., ::-1],
        lambda: x.swapaxes(0, 1),
        lambda: np.ascontiguousarray(x),
        lambda: x.astype(rng.choice([np.float32, np.float64])),
        lambda: x * rng.choice([0.5, 1.0]),
        lambda: x.__imul__(0.9),
        lambda: x.__setitem__((slice(3, 9), slice(5, 17)), rng.choice([0, 200, (1, 2, 3)])) or x,
    ]
    return rng.choice(calls)()


def test_random_calls_give_what_they_give_on_real_arrays():
    def calls(seed, finish):
        rng, made, errors = random.Random(seed), [image(seed)], []
        for _ in range(rng.randint(1, 7)):
            try:
                made.append(any_call(rng, rng.choice(made[-2:])))
            except (cv2.error, TypeError, ValueError) as error:
                errors.append(str(error))
        return [finish(array) for array in made[-rng.randint(1, 3) :]], errors

    outcomes = [both_ways(functools.partial(calls, seed, lambda x: x), span=255) for seed in range(400)]
    levels = [level for levels, _ in outcomes for level in levels]
    assert statistics.median(levels) < 0.6 and max(levels) < 2.5
    assert sum(is_native for _, is_native in outcomes) > 200
    for seed in range(400):
        assert_exact(functools.partial(calls, seed, lambda x: x.tobytes()))


@pytest.mark.parametrize("workers", [0, 1])
def test_arrays_of_different_sizes_leave_the_loader_as_real_ones(workers):
    dataset = Made(8, lambda index: {"image": cv2.resize(image(index), (200 + index, 150)), "index": index})
    ours, theirs = (
        list(kind(dataset, 4, collate_fn=list, num_workers=workers)) for kind in (DataLoader, data.DataLoader)
    )
    assert 0 < statistics.median(differences(ours, theirs)) < 1


def test_kept_arrays_become_real_and_the_libraries_are_left_as_they_were():
    def fetch(index):
        array = cv2.resize(image(index), (30, 30))
        lazy.append(is_lazy(array))
        kept[index], dataset.latest = [(array, index), {"flipped": array[::-1]}], array
        return torch.tensor(array)

    lazy, kept, dataset = [], {}, Made(6, fetch)
    usual = [dict(vars(module)) for module in (cv2, np, torch)]
    loop = iter(DataLoader(dataset, 3))
    batch = next(loop)
    assert lazy[-1] and not any(map(is_lazy, (kept[2][0][0], kept[2][1]["flipped"], dataset.latest)))
    assert (
        np.array_equal(kept[2][0][0], cv2.resize(image(2), (30, 30))) and kept[2][1]["flipped"].base is dataset.latest
    )
    assert next(loop).shape == batch.shape and not any(lazy[3:])
    for names, module in zip(usual, (cv2, np, torch), strict=True):
        assert all(vars(module)[name] is value for name, value in names.items())


def strict(array):
    if type(array) is not np.ndarray:
        raise TypeError
    return array


def strict_about_tensors(array):
    tensor = F.to_tensor(opened(JPEGS[0]))
    assert type(tensor) is torch.Tensor
    return tensor


def shuffled_by_a_new_generator(array):
    np.random.default_rng(1).shuffle(array, axis=1)
    return array


def shuffled_by_a_kept_generator(array, generator=np.random.RandomState()):  # noqa: B008
    generator.seed(1)
    generator.shuffle(array)
    return array


class NamesItsGeneratorLikeTheModule:
    def shuffled_by_an_attribute(self, array):
        self.random = np.random.default_rng(1)
        self.random.shuffle(array)
        return array


HELD = {
    "shuffled_by_an_attribute in": NamesItsGeneratorLikeTheModule().shuffled_by_an_attribute,
    "shuffled_by_a_new_generator in": shuffled_by_a_new_generator,
    "shuffled_by_a_kept_generator in": shuffled_by_a_kept_generator,
    "checks a type with `is`": strict,
    "strict_about_tensors in": strict_about_tensors,
    "keeps the function medianBlur": functools.partial(cv2.medianBlur, ksize=3),
    "keeps the function from_numpy": lambda array, convert=torch.from_numpy: convert(array),
    "keeps the function apply": lambda array, apply=cv2.createCLAHE().apply: apply(array[..., 0].copy()),  # noqa: B008
}


@pytest.mark.parametrize("why", HELD)
def test_code_that_would_notice_a_stand_in_gets_none(why):
    step = HELD[why]
    assert_exact(lambda: step(image()))
    assert why in DataLoader(Made(4, lambda index: step(image())), 2).explain()


def test_shuffling_with_a_module_keeps_arrays_lazy():
    def item(index, generator=np.random.default_rng()):  # noqa: B008
        np.random.shuffle([1, 2])
        return image()

    assert "Lazy images make" in DataLoader(Made(4, item), 2).explain()


def test_an_unknown_extension_gets_true_arrays(tmp_path):
    """One of NumPy's own is loaded under another name."""
    (tmp_path / "0.jpg").write_bytes(JPEGS[0])
    script = """
import sys, types, cv2, numpy.random.mtrand
from recfeed.torch import DataLoader
class Files:
    def __len__(self): return 4
    def __getitem__(self, index): return cv2.imread("0.jpg")
assert "Lazy images make" in DataLoader(Files(), 2).explain()
sys.modules["own_kernels"] = types.ModuleType("own_kernels")
sys.modules["own_kernels"].__file__ = numpy.random.mtrand.__file__
assert "the extension own_kernels may take nothing but" in DataLoader(Files(), 2).explain()
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=120)
