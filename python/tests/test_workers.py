"""What a data set, its exceptions and its batches keep on their way through workers."""

import collections
import dataclasses
import errno
import os
import random
import subprocess
import sys
import threading

import cloudpickle
import numpy as np
import pytest

import recfeed
from recfeed import DataLoader
from recfeed import transforms as T

cloudpickle.register_pickle_by_value(__import__(__name__))

WORKERS = pytest.mark.parametrize("workers", [{}, {"threads": 2}, {"processes": 2}], ids=str)


class Made:
    def __init__(self, length, make, **attributes):
        self.length, self.make = length, make
        vars(self).update(attributes)

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.make(self, index)


def flat(loader):
    return [value for batch in loader for value in batch.tolist()]


@WORKERS
def test_each_loop_sees_the_data_set_as_it_is_then(workers):
    data = Made(4, lambda self, n: self.offset + n, offset=0)
    loader = DataLoader(data, 2, True, seed=3, **workers)
    orders = DataLoader(range(4), 2, True, seed=3)
    for data.offset in (10, 20, 30):
        assert flat(loader) == [data.offset + n for n in flat(orders)]
    next(iter(loader))
    for data.length in (7, 3):
        assert len(loader) == (data.length + 1) // 2 and sorted(flat(loader)) == list(range(30, 30 + data.length))
    assert (loader.epoch, loader.stats().batches) == (6, 13)


def test_a_resumed_place_and_rolled_over_samples_outlast_a_change():
    class Shifting:
        passes = 0

        def __len__(self):
            return 3

        def __iter__(self):
            self.passes += 1
            return iter(range(10 * self.passes, 10 * self.passes + 3))

    data = Made(99, lambda self, n: n, version=0)
    loader = DataLoader(data, 2, sampler=Shifting(), last_batch="rollover", processes=1)
    assert flat(loader) == [10, 11]
    data.version = 1
    assert flat(loader) == [12, 20, 21, 22]
    resumed = DataLoader(data, 2, processes=1)
    resumed.load_state_dict(resumed.state_dict() | {"cursor": 96})
    data.version = 2
    assert flat(resumed) == [96, 97, 98]


def test_workers_last_while_the_data_set_is_the_same_or_is_promised_to_be():
    for constant in (False, True):
        data = Made(1, lambda self, n: os.getpid(), note="a")
        loader = DataLoader(data, processes=1, constant=constant)
        first = flat(loader)
        assert flat(loader) == first
        data.note = "b"
        assert (flat(loader) == first) == constant


def test_a_resumed_epoch_is_not_started_over_for_another_length():
    data = Made(6, lambda self, n: n)
    loader = DataLoader(data, 2)
    loader.load_state_dict(loader.state_dict() | {"cursor": 2})
    data.length = 8
    with pytest.raises(ValueError, match=r"length.*set_epoch\(1\)"):
        flat(loader)
    loader.set_epoch(1)
    assert flat(loader) == list(range(8))


def test_len_is_that_of_the_next_loop_after_one_is_left():
    loader = DataLoader(range(10), 4, last_batch="wrap")
    assert len(flat(loader)) == 12
    for _ in loader:
        assert len(loader) == 2
        break
    assert [(len(loader), len(flat(loader))) for _ in range(2)] == [(3, 12), (2, 8)]


def test_thread_locals_last_until_the_workers_end(testdata):
    local, ended = threading.local(), threading.Event()

    class Connection:
        uses = 0

        def __del__(self):
            ended.set()

    def use(*_):
        if not hasattr(local, "connection"):
            local.connection = Connection()
        local.connection.uses += 1
        uses.append(local.connection.uses)
        return 0

    steps = [T.Custom(lambda image, _: image + use()), T.Resize(8)]
    for loader in (
        DataLoader(Made(5, use), threads=1),
        recfeed.ImageLoader("im2rec/main.rec", transforms=steps, threads=1),
    ):
        uses = []
        ended.clear()
        list(loader)
        assert uses[:5] == [1, 2, 3, 4, 5] and not ended.is_set()
        loader.close()
        assert ended.wait(60)


@WORKERS
@pytest.mark.parametrize("request_to_stop", [KeyboardInterrupt, SystemExit])
def test_a_request_to_stop_is_no_bad_sample(testdata, workers, request_to_stop):
    def stop(*_):
        raise request_to_stop(7)

    loaders = [DataLoader(Made(4, lambda self, n: n or stop()), 4, bad_samples="replace", **workers)]
    if "processes" not in workers:
        steps, threads = [T.Custom(stop), T.Resize(8)], workers.get("threads", 0)
        loaders.append(recfeed.ImageLoader("im2rec/main.rec", transforms=steps, bad_samples="zero", threads=threads))
    for loader in loaders:
        with pytest.raises(request_to_stop, match="7"):
            list(loader)


def test_workers_have_the_interpreters_flags_and_arguments():
    code = """if True:
        import sys, recfeed
        def settings(_=None): return repr((__debug__, sys.flags.utf8_mode, sys.warnoptions, sys.argv))
        (found,) = recfeed.DataLoader([0], collate=settings, processes=1)
        sys.exit(found != settings() and found)
    """
    subprocess.run(
        [sys.executable, "-O", "-X", "utf8", "-W", "ignore::FutureWarning", "-c", code, "--rate=3"], check=True
    )


def test_a_worker_that_replaces_another_starts_in_the_same_folder(tmp_path, monkeypatch):
    def item(_, n):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(3)
        return os.getcwd()

    loader, first_folder = DataLoader(Made(1, item), processes=1), os.getcwd()
    monkeypatch.chdir(tmp_path)
    assert list(loader) == [[first_folder]]


def test_memory_maps_and_their_views_are_mapped_again(tmp_path):
    values = np.arange(60, dtype=np.int32).reshape(6, 10)
    np.save(tmp_path / "values.npy", np.asfortranarray(values))
    whole, private = (np.load(tmp_path / "values.npy", mmap_mode=mode) for mode in "rc")
    private[:] = -1
    arrays = [whole, whole[::-2, 3:], np.asarray(whole)[1], private]
    data = Made(4, lambda self, n: (self.arrays[n].tolist(), self.arrays[n].flags.writeable), arrays=arrays)
    (found,) = DataLoader(data, 4, collate=list, processes=1)
    # A copy could be written.
    assert found == [(array.tolist(), array is private) for array in arrays]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells that a mapped file was replaced")
def test_a_map_of_a_replaced_file_keeps_its_values(tmp_path):
    np.save(tmp_path / "old.npy", np.zeros(3))
    np.save(tmp_path / "new.npy", np.ones(3))
    mapped = np.load(tmp_path / "old.npy", mmap_mode="r")
    os.replace(tmp_path / "new.npy", tmp_path / "old.npy")
    assert flat(DataLoader(mapped, processes=1)) == [0, 0, 0]


def test_a_data_sets_own_generators_differ_between_samples_and_follow_the_seeds():
    def draws(own_seed, **workers):
        generators = np.random.default_rng(own_seed), np.random.RandomState(own_seed), random.Random(own_seed)
        data = Made(8, lambda self, n: np.array([one.random() for one in self.generators]), generators=generators)
        loader = DataLoader(data, seed=1, **workers)
        return np.ravel(flat(loader) + flat(loader)).tolist()

    wanted = draws(5, processes=2)
    assert len(set(wanted)) == 48 and wanted == draws(5, processes=3) != draws(6, processes=2)
    assert draws(5, processes=1) == draws(5)


def test_exceptions_keep_their_type_message_and_attributes():
    class Missing(FileNotFoundError):
        def __init__(self, path):
            super().__init__(errno.ENOENT, "gone", path)
            self.lock, self.tries = threading.Lock(), 3

    class Prefixed(Exception):
        __slots__ = ("tries",)

        def __init__(self, reason):
            super().__init__(f"bad: {reason}")
            self.tries = 3

    @dataclasses.dataclass
    class Fielded(Exception):
        tries: int

    makers = [lambda: Missing("a.jpg"), lambda: Prefixed("empty"), lambda: Fielded(tries=3)]

    def fail(_, n):
        raise makers[n]()

    batches = iter(DataLoader(Made(3, fail), processes=1))
    for wanted in (make() for make in makers):
        with pytest.raises(type(wanted)) as caught:
            next(batches)
        assert (str(caught.value), caught.value.tries) == (str(wanted), 3)


@WORKERS
def test_containers_keep_their_class_also_when_a_row_is_zeroed(workers):
    class Row(list):
        pass

    class Tagged(collections.UserDict):
        tag = None

    def item(_, n):
        tagged = Tagged(inner=collections.OrderedDict(row=Row([6 // n, np.ones(2)])))
        tagged.tag = "kept"
        return tagged

    (batch,) = DataLoader(Made(3, item), 3, bad_samples="zero", **workers)
    row = batch["inner"]["row"]
    assert (type(batch), batch.tag, type(batch["inner"]), type(row)) == (Tagged, "kept", collections.OrderedDict, Row)
    assert (row[0].tolist(), row[1][:, 0].tolist()) == ([0, 6, 3], [0, 1, 1])


@pytest.mark.parametrize(
    ("first", "second", "wanted"),
    [("int64", "float32", "float32"), ("uint8", "int8", "int16"), ("bool", "uint8", "uint8")],
)
def test_mixed_dtypes_are_promoted_as_in_pytorch(first, second, wanted):
    (batch,) = DataLoader([np.ones(1, first), np.full(1, 2, second)], 2)
    assert (batch.dtype, batch.tolist()) == (wanted, [[1], [2]])


def test_kept_labels_do_not_keep_their_batches(testdata):
    pairs = DataLoader(Made(40, lambda self, n: (np.ones(1 << 16), n)), threads=1)
    images = recfeed.ImageLoader("im2rec/main.rec", "val", 1, threads=1)
    for loader in pairs, images:
        addresses, kept = zip(*((data.ctypes.data, labels) for _ in range(4) for data, labels in loader), strict=True)
        assert len(set(addresses)) < len(kept) / 2 and all(labels.ctypes.data % 64 == 0 for labels in kept)


def test_a_batch_has_its_own_rows_though_another_is_taken_meanwhile(testdata):
    class Overtaken(recfeed.ImageLoader):
        def _assemble(self, fetched):
            if fetched.samples.indices == [0]:
                next(batches)
            return super()._assemble(fetched)

    batches = iter(Overtaken("im2rec/main.rec", "val", 1))
    assert next(batches).rows.indices.tolist() == [0]
