"""When an epoch begins, and what a loader tells a sampler and asks of ranks."""

import json
import random
import weakref

import numpy as np
import pytest

from recfeed import DataLoader, ImageLoader
from recfeed import transforms as T
from recfeed.mxnet import gluon

pytestmark = pytest.mark.filterwarnings("error")


class Share:
    """A rank's part of an order that depends on the epoch."""

    def __init__(self, rank=0, ranks=1, length=12, seed=0):
        self.rank, self.ranks, self.length, self.seed, self.epoch = rank, ranks, length, seed, 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __len__(self):
        return self.length // self.ranks

    def __iter__(self):
        return iter(np.random.default_rng([self.seed, self.epoch]).permutation(self.length)[self.rank :: self.ranks])


class Pairs:
    def __init__(self, sampler):
        self.sampler = sampler

    def __iter__(self):
        indices = iter(self.sampler)
        return zip(indices, indices, strict=True)


class Draws:
    def __len__(self):
        return 12

    def __getitem__(self, index):
        return random.random()


def flat(batches):
    return [value for batch in batches for value in batch.tolist()]


def shuffled():
    return DataLoader(range(12), 2, True, seed=1)


def with_sampler(**share):
    return DataLoader(range(12), 2, sampler=Share(**share))


def with_batch_sampler(**share):
    return DataLoader(range(12), batch_sampler=Pairs(Share(**share)))


OWN_ORDERS = pytest.mark.parametrize("make", [with_sampler, with_batch_sampler])


def test_a_probe_costs_no_epoch_and_ends_no_loop():
    loader, wanted = shuffled(), flat(shuffled())
    iter(loader)
    batches = iter(loader)
    assert loader.epoch == 0
    first = next(batches)
    iter(loader)
    assert flat([first, *batches]) == wanted


def test_the_place_may_be_set_until_the_first_batch():
    saved, loader = shuffled(), shuffled()
    flat(saved)
    rest = iter(saved)
    next(rest)
    batches = iter(loader)
    loader.load_state_dict(saved.state_dict())
    loader.sampler.set_epoch(1)
    assert flat(batches) == flat(rest)
    batches = iter(loader)
    next(batches)
    loader.set_epoch(0)
    with pytest.raises(RuntimeError, match="ended"):
        next(batches)


@pytest.mark.parametrize("make", [shuffled, with_sampler, with_batch_sampler])
def test_an_epoch_that_is_told_to_the_samplers_reaches_the_loader(make):
    loader = make()
    for sampler in loader.sampler, getattr(loader.batch_sampler, "sampler", None):
        if sampler is not None:
            sampler.set_epoch(4)
    assert loader.epoch == 4
    watch, sampler, loader = weakref.ref(loader), None, None
    assert watch() is None


@OWN_ORDERS
def test_set_epoch_reaches_a_sampler_and_a_loop_alone_does_not(make):
    loader, share = make(), Share()
    assert flat(loader) == flat(loader) == list(share)
    loader.set_epoch(3)
    share.set_epoch(3)
    assert flat(loader) == list(share)


@OWN_ORDERS
@pytest.mark.parametrize("sets_epoch", [True, False])
def test_a_sampler_resumes_in_the_epoch_that_it_was_in(make, sets_epoch):
    saved, resumed = make(), make()
    flat(saved)
    if sets_epoch:
        saved.set_epoch(1)
    rest = iter(saved)
    next(rest)
    state = saved.state_dict()
    resumed.load_state_dict(json.loads(json.dumps(state)))
    assert resumed.state_dict() == state and flat(resumed) == flat(rest)


@OWN_ORDERS
def test_another_order_is_refused_within_an_epoch_only(make):
    saved, other = make(), make(seed=1)
    saved.set_epoch(2)
    rest = iter(saved)
    next(rest)
    with pytest.raises(ValueError, match="another order"):
        other.load_state_dict(saved.state_dict())
    assert other.epoch == 0 and flat(other) == list(Share(seed=1))
    # A state that tells no order cannot be checked.
    other.load_state_dict({name: value for name, value in saved.state_dict().items() if "order" not in name})
    assert len(flat(other)) == 10
    flat(rest)
    other.load_state_dict(saved.state_dict())
    assert len(flat(other)) == 12


class Running:
    """Its generator runs on from pass to pass, so only its state tells the next order."""

    def __init__(self, seed):
        self.generator = random.Random(seed)

    def __len__(self):
        return 12

    def __iter__(self):
        return iter(self.generator.sample(range(12), 12))

    def state_dict(self):
        return {"generator": self.generator.getstate()}

    def load_state_dict(self, state):
        self.generator.setstate(state["generator"])


@pytest.mark.parametrize("steps", [0, 2, 6])
@pytest.mark.parametrize("goes_back", [False, True])
@pytest.mark.parametrize("as_batches", [False, True])
def test_a_samplers_own_state_is_saved_and_loaded(steps, goes_back, as_batches):
    def make(seed):
        order = {"batch_sampler": Pairs(Running(seed))} if as_batches else {"batch_size": 2, "sampler": Running(seed)}
        return DataLoader(range(12), seed=1, **order)

    saved = make(1)
    flat(saved)
    rest = iter(saved)
    for _ in range(steps):
        next(rest)
    state = json.loads(json.dumps(saved.state_dict()))
    wanted = flat(rest) + flat(saved)
    resumed = saved if goes_back else make(2)
    resumed.load_state_dict(state)
    unbroken = Running(1)
    orders = [index for _ in range(6) for index in unbroken][12 + 2 * steps :]
    found = [index for _ in range(4) for index in flat(resumed)]
    assert found[: len(wanted)] == wanted and found == orders[: len(found)]


@pytest.mark.parametrize("steps", [0, 2])
def test_a_sampler_that_counts_its_place_loses_no_epoch(steps):
    class Counting(Share):
        given = skipped = 0

        def __iter__(self):
            self.given, self.skipped = self.skipped, 0
            for index in list(super().__iter__())[self.given :]:
                self.given += 1
                yield index

        def state_dict(self):
            return {"given": self.given}

        def load_state_dict(self, state):
            self.skipped = state["given"]

    saved, resumed = (DataLoader(range(12), 2, sampler=Counting()) for _ in range(2))
    flat(saved)
    saved.set_epoch(1)
    rest = iter(saved)
    for _ in range(steps):
        next(rest)
    resumed.load_state_dict(saved.state_dict())
    assert flat(resumed) == flat(rest) != []


def test_a_samplers_state_keeps_its_types_or_is_left_out():
    class Keeping(Share):
        def __init__(self, state):
            super().__init__()
            self.state = state

        def state_dict(self):
            return self.state

        def load_state_dict(self, state):
            self.state = state

    def loaded(state):
        sampler = Keeping("untouched")
        DataLoader(range(12), sampler=sampler).load_state_dict(
            DataLoader(range(12), sampler=Keeping(state)).state_dict()
        )
        return sampler.state

    state = {1: (2**100, None, [0.5, True]), "set": {3}, (4,): b"\xff", "numpy": [np.ones((2, 1), "u4"), np.int8(1)]}
    assert repr(loaded(state)) == repr(state)
    assert loaded({"generator": random.Random()}) == "untouched"


def test_a_refused_state_leaves_the_sampler_as_it_was():
    saved, other = (DataLoader(range(12), 2, sampler=Running(seed)) for seed in (1, 2))
    next(iter(saved))
    with pytest.raises(ValueError, match="another order"):
        other.load_state_dict(saved.state_dict() | {"order": "of other data"})
    assert flat(other) == list(Running(2))


def test_a_loader_goes_back_within_an_order_that_cannot_be_drawn_again():
    class Once(Share):
        def __iter__(self):
            self.seed += 1
            return super().__iter__()

    loader = DataLoader(range(12), 2, sampler=Once())
    rest = iter(loader)
    next(rest)
    state, wanted = loader.state_dict(), flat(rest)
    loader.load_state_dict(state)
    assert flat(loader) == wanted


def test_samples_that_rolled_over_come_from_their_own_epochs_order():
    saved, resumed = (DataLoader(range(12), 5, sampler=Share(), last_batch="rollover") for _ in range(2))
    flat(saved)
    resumed.load_state_dict(saved.state_dict())
    saved.set_epoch(1)
    assert flat(resumed) == flat(saved)


def test_ranks_draw_apart_and_all_resume_from_the_first_ones_state():
    def of_rank(rank):
        return DataLoader(Draws(), 2, seed=5, sampler=Share(rank, 2))

    wanted = [flat(of_rank(rank)) for rank in range(2)]
    assert wanted[0] == flat(DataLoader(Draws(), 2, seed=5))[:6] and len({*wanted[0], *wanted[1]}) == 12
    for saver in range(2):
        saved = of_rank(saver)
        next(iter(saved))
        for rank in range(2):
            resumed = of_rank(rank)
            resumed.load_state_dict(saved.state_dict())
            assert flat(resumed) == wanted[rank][2:]


def as_rank(monkeypatch, rank):
    monkeypatch.setenv("RANK", str(rank))
    monkeypatch.setenv("WORLD_SIZE", "2")


class Shuffled:
    """It draws from a global generator."""

    def __len__(self):
        return 12

    def __iter__(self):
        return iter(np.random.permutation(12))


class Seeded(Shuffled):
    def set_epoch(self, epoch):
        pass

    def __iter__(self):
        return iter(np.random.default_rng(0).permutation(12))


@pytest.mark.parametrize(
    "order", [{"shuffle": True}, {"sampler": Shuffled()}, {"sampler": Seeded()}, {"batch_sampler": Pairs(Shuffled())}]
)
def test_a_shuffled_loader_that_is_not_split_is_refused(monkeypatch, order):
    loader = DataLoader(range(12), **order)
    as_rank(monkeypatch, 1)
    for _ in range(2):
        with pytest.raises(ValueError, match="2 ranks.*distributed=True.*distributed=False"):
            flat(loader)
    assert sorted(flat(DataLoader(range(12), distributed=False, **order))) == list(range(12))


def test_presets_that_shuffle_are_refused_unless_they_are_split(monkeypatch, testdata):
    def loader(preset, **options):
        return ImageLoader("im2rec/main.rec", preset, 2, transforms=[T.Resize(4), T.Normalize()], **options)

    as_rank(monkeypatch, 0)
    for refused in loader("train"), loader("val", shuffle="blocks"), loader(None, per_class=1):
        with pytest.raises(ValueError, match="distributed=True"):
            list(refused)
    assert len(list(loader("train", sampler=Share(0, 2, 8)))) == 2
    for unshuffled in loader("val"), loader(None), loader("train", shuffle=False):
        with pytest.warns(UserWarning, match="distributed=True"):
            assert len(list(unshuffled)) == 5


def test_ranks_deal_out_one_order_whatever_their_global_generators_are(monkeypatch):
    def of_rank(rank, state=None, seed=3):
        as_rank(monkeypatch, rank)
        np.random.seed(rank)
        loader = DataLoader(range(12), batch_sampler=Pairs(Shuffled()), distributed=True, seed=seed)
        if state:
            loader.load_state_dict(state)
        return loader

    first, second = ([flat(loader), flat(loader)] for loader in map(of_rank, range(2)))
    assert np.random.rand() == np.random.RandomState(1).rand()
    assert sorted(first[0] + second[0]) == sorted(first[1] + second[1]) == list(range(12)) and first[0] != first[1]
    next(iter(saved := of_rank(0)))
    resumed = of_rank(1, saved.state_dict(), seed=4)
    assert [flat(resumed), flat(resumed)] == [second[0][2:], second[1]]


def test_an_unshuffled_loader_that_is_not_split_warns_once(monkeypatch):
    loader = DataLoader(range(12), 2)
    as_rank(monkeypatch, 1)
    with pytest.warns(UserWarning, match="distributed=True") as said:
        assert len(flat(loader) + flat(loader)) == 24
    assert [warning.filename for warning in said] == [__file__]
    for options in {"distributed": True}, {"distributed": False}, {"sampler": Share(1, 2)}, {"sampler": [1, 3]}:
        flat(DataLoader(range(12), **options))
    assert flat(DataLoader(range(3), sampler=[2, 0, 1])) == [2, 0, 1]
    flat(gluon.data.DataLoader(range(12), 2, shuffle=True))


def test_gluons_loader_begins_at_iter_and_leaves_its_sampler_alone():
    loader = gluon.data.DataLoader(range(12), 2, sampler=Share())
    iter(loader)
    assert loader.epoch == 1
    loader.set_epoch(3)
    assert flat(loader) == list(Share())
