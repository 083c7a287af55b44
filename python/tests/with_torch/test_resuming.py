"""The state of `recfeed.torch.DataLoader`."""

import contextlib
import io
import random
from itertools import islice

import numpy as np
import pytest
import torch
from beside import Made, seed_all
from folders import COUNT, STEADY
from signals import with_ctrl_c_at_each_moment
from torch.utils import data
from torchvision.datasets import ImageFolder

import recfeed
from recfeed.torch import DataLoader

DRAWING = Made(12, lambda index: (index, random.random(), np.random.rand(), torch.rand((), dtype=torch.float64)))


def stored(state):
    torch.save(state, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


def order_of(batches):
    return [index for batch in batches for index in batch[0].tolist()]


def draws_of(batches):
    return {draw for batch in batches for column in batch[1:] for draw in column.tolist()}


@pytest.mark.parametrize("taken", [1, 4, 6])
@pytest.mark.parametrize("has_generator", [False, True])
@pytest.mark.parametrize("workers", [{}, {"num_workers": 2}, {"num_workers": 1, "persistent_workers": True}], ids=str)
def test_a_program_that_is_started_again_resumes_its_order_and_repeats_no_draw(taken, has_generator, workers):
    def start():
        seed_all(0)
        generator = torch.Generator().manual_seed(1) if has_generator else None
        return DataLoader(DRAWING, 3, shuffle=True, generator=generator, **workers)

    def epochs(loader):
        while True:
            yield from loader

    loader = start()
    earlier = list(islice(unbroken := epochs(loader), taken))
    state = stored(loader.state_dict())
    rest = list(islice(unbroken, -taken % 4))
    for _ in range(2):
        resumed = start()
        resumed.load_state_dict(state)
        later = list(islice(epochs(resumed), len(rest) + 8))
        assert order_of(later[: len(rest)]) == order_of(rest)
        assert not draws_of(later) & draws_of(earlier) and len(draws_of(later)) == 9 * len(later)
        earlier += later
        assert (
            len({tuple(order_of(earlier[first : first + 4])) for first in range(0, len(earlier), 4)})
            == len(earlier) // 4
        )
        state, rest = stored(resumed.state_dict()), []


@pytest.mark.parametrize("taken", [4, 6])
def test_a_program_that_restores_its_generators_gets_the_unbroken_run(taken):
    def run(loader, count):
        return list(islice((batch for _ in range(9) for batch in loader), count))

    loader = DataLoader(DRAWING, 3, shuffle=True)
    batches = (batch for _ in range(9) for batch in loader)
    assert len(list(islice(batches, taken))) == taken
    state, generators = stored(loader.state_dict()), (random.getstate(), np.random.get_state(), torch.get_rng_state())
    unbroken = list(islice(batches, 7))
    seed_all(0)
    resumed = DataLoader(DRAWING, 3, shuffle=True)
    resumed.load_state_dict(state)
    for restore, saved in zip((random.setstate, np.random.set_state, torch.set_rng_state), generators, strict=True):
        restore(saved)
    torch.testing.assert_close(run(resumed, 7), unbroken, atol=0, rtol=0)


def test_a_state_that_is_loaded_after_iter_counts_and_leaves_the_programs_generators_alone():
    loader = DataLoader(DRAWING, 3, shuffle=True, num_workers=1)
    next(loop := iter(loader))
    state, rest = loader.state_dict(), order_of(loop)
    loop = iter(loader)
    before = torch.get_rng_state()
    loader.load_state_dict(state)
    assert order_of(loop) == rest and torch.equal(before, torch.get_rng_state())
    assert len(list(loader)) == 4


@pytest.mark.parametrize("version", [1, 2])
def test_each_version_of_the_state_resumes_its_order(testdata, version):
    saved = torch.load(f"stored/torch-state-v{version}.pt", weights_only=True)
    for state, order in ("within", "rest"), ("between", "next"):
        loader = DataLoader(range(20), 3, shuffle=True, generator=torch.Generator())
        loader.load_state_dict(saved[state])
        assert [batch.tolist() for batch in loader] == saved[order]


def test_resuming_with_another_order_is_refused(folder):
    loader = DataLoader(ImageFolder(folder, STEADY), 2, sampler=range(10))
    next(iter(loader))
    other = DataLoader(loader.dataset, 2, sampler=range(5, 15))
    other.load_state_dict(loader.state_dict())
    with pytest.raises(recfeed.Error, match="now gives others"):
        next(iter(other))


def test_a_loop_loses_no_batch_to_ctrl_c_at_any_moment(folder):
    def make():
        return DataLoader(dataset, 1, sampler=data.DistributedSampler(dataset, 1, 0))

    dataset = data.Subset(ImageFolder(folder, STEADY), range(1, COUNT, 15))
    wanted = list(make())
    for loader, loop, got in with_ctrl_c_at_each_moment(make):
        assert loader.state_dict()["taken"] == len(got) % 3
        torch.testing.assert_close([*got, *loop], wanted, atol=0, rtol=0)


@pytest.mark.parametrize("workers", [{}, {"num_workers": 1}, {"num_workers": 1, "persistent_workers": True}], ids=str)
def test_a_loop_goes_on_after_ctrl_c_in_an_order_that_cannot_be_drawn_again(folder, workers):
    def interrupted():
        del loop._next_data
        loop._next_data()
        raise KeyboardInterrupt

    class Shuffled:
        def __iter__(self):
            return iter(np.random.permutation(COUNT).tolist())

    dataset = ImageFolder(folder, STEADY)
    loop = iter(DataLoader(dataset, 2, sampler=Shuffled(), **workers))
    got, loop._next_data = [next(loop), next(loop)], interrupted
    with pytest.raises(KeyboardInterrupt):
        next(loop)
    assert sorted(torch.cat([labels for _, labels in [*got, *loop]]).tolist()) == dataset.targets


def test_a_state_stays_before_a_failed_batch_until_a_later_one_is_got():
    class Failing:
        def __len__(self):
            return 4

        def __getitem__(self, index):
            return index // (index % 2 == 0)

    loader, taken = DataLoader(Failing()), []
    loop = iter(loader)
    for _ in range(5):
        with contextlib.suppress(ZeroDivisionError, StopIteration):
            next(loop)
        taken.append(loader.state_dict()["taken"])
    assert taken == [1, 1, 3, 3, 3]
