"""A state is the place after the last batch that the caller got, and a loop that goes on after Ctrl-C loses none."""

import numpy as np
import pytest
from signals import at_each_moment, with_ctrl_c_at_each_moment

import recfeed.mxnet as mx
from recfeed import DataLoader, ImageLoader
from recfeed import transforms as T

pytestmark = pytest.mark.usefixtures("testdata")

MAIN = "im2rec/main.rec"


def images(threads):
    return ImageLoader(MAIN, None, 4, True, transforms=[T.RandomResizedCrop(4)], threads=threads)


def resumed():
    loader = DataLoader(range(10), 3, True, seed=1)
    loader.load_state_dict(loader.state_dict() | {"epoch": 2, "cursor": 3})
    return loader


LOADERS = {
    "images inline": lambda: images(0),
    "images on threads": lambda: images(2),
    "inline": lambda: DataLoader(range(10), 4, True, seed=1, collate=lambda items: np.random.rand() + np.array(items)),
    "rollover on threads": lambda: DataLoader(range(10), 4, True, seed=1, threads=2, last_batch="rollover"),
    "batch sampler": lambda: DataLoader(range(10), batch_sampler=[[3, 1], [2], [9]], seed=1, threads=1),
    "resumed": resumed,
}
EACH_LOADER = pytest.mark.parametrize("make", LOADERS.values(), ids=LOADERS)


def values(batches):
    return [(batch if isinstance(batch, np.ndarray) else batch.data).tolist() for batch in batches]


def place(loader):
    return [loader.state_dict()[name] for name in ("epoch", "cursor")]


def places_of_a_loop(loader):
    return [place(loader), *(place(loader) for _ in loader)]


@EACH_LOADER
def test_ctrl_c_at_any_moment_loses_no_batch(make):
    places, unbroken = places_of_a_loop(make()), make()
    wanted = values(unbroken), values(unbroken), unbroken.stats().batches
    for loader, loop, got in with_ctrl_c_at_each_moment(make):
        assert place(loader) == places[len(got)]
        assert (values([*got, *loop]), values(loader), loader.stats().batches) == wanted


@EACH_LOADER
def test_a_handler_sees_the_place_after_the_last_batch_that_was_got(make):
    places, loader, got, seen = places_of_a_loop(make()), make(), [], []
    with at_each_moment(lambda: seen.append((len(got), place(loader)))):
        got.extend(loader)
    assert {count for count, _ in seen} == set(range(len(places)))
    assert [found for _, found in seen] == [places[count] for count, _ in seen]


@pytest.mark.parametrize("workers", [{}, {"threads": 1}], ids=str)
@pytest.mark.parametrize("place_of_ctrl_c", ["sample", "sampler"])
def test_ctrl_c_in_the_users_code_loses_no_batch_and_repeats_no_error(workers, place_of_ctrl_c):
    class Interrupted(list):
        def __getitem__(self, index):
            self.interrupt("sample" if index == 2 else None)
            return index // (index != 1)

        def __iter__(self):
            self.interrupt("sampler")
            return iter(range(4))

        def interrupt(self, where):
            if where in waiting:
                waiting.clear()
                raise KeyboardInterrupt

    data, waiting, outcomes = Interrupted(range(4)), {place_of_ctrl_c}, []
    loop = iter(DataLoader(data, sampler=data, **workers))
    for _ in range(5):
        try:
            outcomes.append(next(loop).item())
        except (KeyboardInterrupt, ZeroDivisionError) as error:
            outcomes.append(type(error))
    outcomes.remove(KeyboardInterrupt)
    assert outcomes == [0, ZeroDivisionError, 2, 3]


def test_a_batch_that_fails_on_its_way_is_passed_only_by_a_later_one():
    class Failing(DataLoader):
        def _assemble(self, fetched):
            return 1 // (fetched.samples.indices[0] % 2 == 0)

    loader, places = Failing(range(4)), []
    loop = iter(loader)
    for _ in range(5):
        try:
            next(loop)
        except (ZeroDivisionError, StopIteration):
            assert loader.rows.indices[0] % 2 == 0
        places.append(place(loader))
    assert places == [[0, 1], [0, 1], [0, 3], [0, 3], [0, 3]]
    loader.set_epoch(1)
    assert place(loader) == [1, 0]


@pytest.mark.parametrize(
    "make",
    [
        lambda: mx.io.ImageRecordIter(path_imgrec=MAIN, data_shape=(3, 4, 4), batch_size=4, preprocess_threads=1),
        lambda: mx.image.ImageIter(6, (3, 4, 4), path_imgrec=MAIN, aug_list=[lambda image: image[:4, :4]]),
    ],
    ids=["ImageRecordIter", "ImageIter"],
)
def test_mxnets_iterators_lose_no_batch_to_ctrl_c(make):
    def contents(batches):
        return [(batch.data[0].asnumpy().tolist(), batch.pad) for batch in batches]

    wanted = contents(make())
    for _, loop, got in with_ctrl_c_at_each_moment(make):
        assert contents([*got, *loop]) == wanted
