"""The loaders under Lightning and Accelerate, and with pinned memory."""

import collections
import dataclasses
import json
import os
import signal
import sys
import threading
import weakref

import lightning
import numpy as np
import pytest
import torch
from accelerate.utils import send_to_device
from signals import with_ctrl_c_at_each_moment
from torch.utils.data import BatchSampler, DistributedSampler, RandomSampler, SubsetRandomSampler

from recfeed import DataLoader, ImageLoader
from recfeed import transforms as T

MAIN = "im2rec/main.rec"


def flat(batches):
    return [value for batch in batches for value in batch.tolist()]


@pytest.mark.parametrize("framework", ["numpy", "torch"])
def test_a_batch_moves_to_a_device(testdata, framework):
    batch = next(iter(ImageLoader(MAIN, views={"a": T.Resize(4), "b": T.Resize(8)}, framework=framework)))
    moved = batch.to("meta", non_blocking=True)
    assert [tensor.device.type for tensor in (*moved.data.values(), moved.labels)] == ["meta"] * 3
    assert moved.masks is None and moved.rows is batch.rows and moved.ids is batch.ids
    assert np.array_equal(batch.to("cpu").data["b"].numpy(), batch.data["b"])


def test_accelerate_moves_a_batch(testdata):
    data, labels = send_to_device(next(iter(ImageLoader(MAIN, "val", framework="torch"))), "meta")
    assert data.is_meta and labels.is_meta


@pytest.mark.parametrize("as_batches", [False, True])
def test_ranks_of_a_distributed_sampler_crop_apart(testdata, as_batches):
    def crops(**order):
        return next(iter(ImageLoader(MAIN, transforms=[T.RandomResizedCrop(8)], **order))).data

    def of_rank(rank):
        # All ranks get record 0.
        sampler = DistributedSampler(range(1), 2, rank)
        return crops(batch_sampler=BatchSampler(sampler, 1, False)) if as_batches else crops(sampler=sampler)

    assert np.array_equal(of_rank(0), crops(sampler=[0])) and not np.array_equal(of_rank(0), of_rank(1))


def test_a_random_sampler_resumes_only_with_its_generator_as_it_was():
    def loader(seed):
        return DataLoader(range(40), 8, sampler=RandomSampler(range(40), generator=torch.Generator().manual_seed(seed)))

    saved, same = loader(1), loader(1)
    rest = iter(saved)
    next(rest)
    with pytest.raises(ValueError, match="another order"):
        loader(2).load_state_dict(saved.state_dict())
    same.load_state_dict(saved.state_dict())
    assert flat(same) == flat(rest)


def test_pytorchs_random_samplers_are_split_or_refused_on_ranks(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    seen = []
    for rank in range(2):
        monkeypatch.setenv("RANK", str(rank))
        torch.manual_seed(rank)
        batches = BatchSampler(RandomSampler(range(40)), 4, False)
        seen += flat(DataLoader(range(40), batch_sampler=batches, distributed=True))
    assert sorted(seen) == list(range(40))
    for order in {"batch_sampler": batches}, {"sampler": SubsetRandomSampler(range(9))}:
        with pytest.raises(ValueError, match="DistributedSampler"):
            flat(DataLoader(range(40), **order))


def test_a_samplers_state_may_hold_tensors():
    class Resumable(RandomSampler):
        def state_dict(self):
            return {"generator": self.generator.get_state()}

        def load_state_dict(self, state):
            self.generator.set_state(state["generator"])

    samplers = (Resumable(range(40), generator=torch.Generator().manual_seed(seed)) for seed in (1, 2))
    saved, resumed = (DataLoader(range(40), 8, sampler=sampler) for sampler in samplers)
    rest = iter(saved)
    next(rest)
    resumed.load_state_dict(json.loads(json.dumps(saved.state_dict())))
    assert flat(resumed) + flat(resumed) == flat(rest) + flat(saved)


@pytest.mark.filterwarnings("ignore:::lightning")
def test_lightning_takes_a_batch_in_true_half_precision_through_a_plugin(testdata, tmp_path):
    class HalfImages(lightning.pytorch.plugins.HalfPrecision):
        def convert_input(self, batch):
            return dataclasses.replace(batch, data=batch.data.bfloat16())

    class Model(lightning.LightningModule):
        def predict_step(self, batch):
            seen.append((batch.data.dtype, batch.labels.dtype))

    seen, plugins = [], [HalfImages("bf16-true")]
    trainer = lightning.Trainer(accelerator="cpu", plugins=plugins, logger=False, default_root_dir=tmp_path)
    trainer.predict(Model(), ImageLoader(MAIN, "val", labels="all", framework="torch"), return_predictions=False)
    assert seen == [(torch.bfloat16, torch.float32)]


LIGHTNING = """
    import json, logging, sys, warnings
    import lightning, recfeed, torch
    from recfeed import transforms as T

    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")

    class Model(lightning.LightningModule):
        def __init__(self, order):
            super().__init__()
            self.weight, self.order, self.steps = torch.nn.Parameter(torch.ones(1)), order, []

        def train_dataloader(self):
            options = {"shuffle": True, "distributed": True}
            if self.order == "sampler":
                options = {"sampler": torch.utils.data.DistributedSampler(range(10))}
            steps = [T.RandomResizedCrop(4)]
            return recfeed.ImageLoader(sys.argv[1], transforms=steps, batch_size=2, threads=1, **options)

        def training_step(self, batch, _):
            self.steps.append([batch.rows.epoch, batch.rows.indices.tolist(), batch.data.sum().item()])
            return (self.weight * batch.data).mean()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0)

    def fit(order, resume=None):
        save, model = lightning.pytorch.callbacks.ModelCheckpoint, Model(order)
        saves = [save(order, "{epoch}", save_top_k=-1), save(order, "{step}", save_top_k=-1, every_n_train_steps=4)]
        lightning.Trainer(
            accelerator="cpu", devices=2, strategy="ddp", max_epochs=3, logger=False, enable_progress_bar=False,
            enable_model_summary=False, enable_checkpointing=not resume, callbacks=[] if resume else saves,
        ).fit(model, ckpt_path=resume and f"{order}/{resume}.ckpt")
        return model.steps

    found = {order: [fit(order, at) for at in (None, "step=4", "epoch=1")] for order in ("own", "sampler")}
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        list(recfeed.DataLoader(range(2)))
    both = [None, None]
    torch.distributed.all_gather_object(both, found | {"warnings": [str(one.message) for one in said]})
    if torch.distributed.get_rank() == 0:
        with open("found.json", "w") as file:
            json.dump(both, file)
"""


def test_lightning_splits_and_resumes_on_two_ranks(script, testdata, tmp_path, monkeypatch):
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    process = script(LIGHTNING, testdata / MAIN)
    errors = process.communicate(timeout=300)[1]
    assert process.returncode == 0, errors
    ranks = json.loads((tmp_path / "found.json").read_text())
    for order in "own", "sampler":
        for whole, within_epoch, at_its_end in (rank[order] for rank in ranks):
            assert [epoch for epoch, _, _ in whole] == [0] * 3 + [1] * 3 + [2] * 3
            assert within_epoch == whole[4:] and at_its_end == whole[6:]
        epochs = [[n for rank in ranks for step in rank[order][0][at : at + 3] for n in step[1]] for at in (0, 3)]
        assert epochs[0] != epochs[1] and sorted(epochs[0]) == sorted(epochs[1]) == list(range(10))
    assert all("distributed=True" in rank["warnings"][0] for rank in ranks)


class Pins:
    """Stands in for CUDA's pinned memory."""

    def __init__(self):
        self.threads, self.copies, self.before_copy = set(), weakref.WeakValueDictionary(), lambda tensor: None

    def pin(self, tensor):
        self.threads.add(threading.current_thread())
        self.before_copy(tensor)
        copy = tensor.clone()
        self.copies[id(copy)] = copy
        return copy

    def made(self, tensor):
        return self.copies.get(id(tensor)) is tensor


@pytest.fixture
def pins(monkeypatch):
    pins = Pins()
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: pins.pin(tensor))
    return pins


def pinning(data, *arguments, pin_memory=True, **options):
    return DataLoader(data, *arguments, seed=1, framework="torch", pin_memory=pin_memory, **options)


class Made:
    def __init__(self, length, make):
        self.length, self.make = length, make

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.make(index)


def test_mappings_and_objects_are_pinned_off_the_training_thread(pins, testdata):
    class Own:
        def pin_memory(self):
            return "pinned"

    pair = collections.namedtuple("Pair", "left right")

    def collate(_):
        return collections.UserDict(own=Own(), pair=pair(torch.ones(1), [torch.ones(1), "text"]))

    (batch,) = pinning(range(1), collate=collate)
    assert type(batch) is collections.UserDict and batch["own"] == "pinned" and batch["pair"].right[1] == "text"
    assert pins.made(batch["pair"].left) and pins.made(batch["pair"].right[0])
    (images,) = ImageLoader(MAIN, "val", framework="torch", pin_memory=True)
    assert pins.made(images.data) and pins.made(images.labels) and threading.current_thread() not in pins.threads


def test_a_large_tensor_is_copied_into_pinned_memory_in_pieces(pins, monkeypatch):
    def empty(*arguments, pin_memory=False, **options):
        tensor = usual(*arguments, **options)
        if pin_memory:
            pins.copies[id(tensor)] = tensor
        return tensor

    usual, large = torch.empty, torch.arange(16_000_003, dtype=torch.int32)
    monkeypatch.setattr(torch, "empty", empty)
    (batch,) = pinning(range(1), collate=lambda _: large)
    assert pins.made(batch) and torch.equal(batch, large) and not pins.threads


def test_a_slow_copy_keeps_its_source_and_no_copy_is_written_again(pins):
    started, may_finish, seen = threading.Event(), threading.Event(), []

    def hold_the_second(tensor):
        if tensor[0, 0] == 1 and not started.is_set():
            started.set()
            may_finish.wait(60)
            seen.append(tensor.unique().tolist())

    pins.before_copy = hold_the_second
    loader = pinning(Made(30, lambda n: np.full(1000, n)), threads=2)
    first = next(iter(loader))
    # It runs though nobody has asked for that batch.
    assert started.wait(60)
    (copier,) = pins.threads
    kept = list(loader)
    loader.close()
    may_finish.set()
    copier.join(60)
    assert seen == [[1]] and [batch.unique().item() for batch in [first, *kept]] == [0, *range(30)]
    del first, kept
    for thread in pins.threads:
        thread.join(60)
    assert not pins.copies and not any(thread.is_alive() for thread in pins.threads)


@pytest.mark.parametrize("last_batch", ["keep", "rollover", "wrap"])
@pytest.mark.parametrize("workers", [{}, {"threads": 2}], ids=str)
def test_pinning_changes_nothing_that_a_loader_tells(pins, last_batch, workers):
    def story(pin_memory):
        data = Made(10, lambda n: n // (n != 6))
        loader, told = pinning(data, 3, True, last_batch=last_batch, pin_memory=pin_memory, **workers), []
        for epoch, steps in enumerate([9, 1, 2, 3, 2, 3, 3, 9]):
            if epoch == 5:
                loader.set_epoch(9)
            if epoch == 7:
                loader.load_state_dict(loader.state_dict())
            batches = iter(loader)
            for _ in range(steps):
                try:
                    told.append((next(batches).tolist(), loader.rows.indices.tolist()))
                except (ZeroDivisionError, StopIteration) as error:
                    told.append(type(error))
                told.append((loader.state_dict(), loader.epoch, len(loader)))
            del batches
            told.append((len(loader), loader.state_dict(), loader.stats().batches))
        return told

    assert story(True) == story(False) and pins.threads


def test_a_pinned_loop_loses_no_batch_to_ctrl_c_at_any_moment(pins):
    for loader, loop, got in with_ctrl_c_at_each_moment(lambda: pinning(range(6), 2)):
        state = loader.state_dict()
        assert 6 * state["epoch"] + state["cursor"] == 2 * len(got)
        assert flat([*got, *loop]) == list(range(6))


def test_a_copy_that_fails_is_not_counted(pins):
    pins.before_copy = lambda tensor: 1 // int(tensor[0] - 1)
    loader = pinning(range(3))
    next(batches := iter(loader))
    with pytest.raises(ZeroDivisionError):
        next(batches)
    assert loader.state_dict()["cursor"] == 1 and flat(batches) == [2]


def test_a_closed_loader_keeps_its_state_and_gives_no_batch(pins):
    loader = pinning(range(9))
    batches = iter(loader)
    next(batches)
    loader.close()
    with pytest.raises(ValueError, match="closed"):
        next(batches)
    assert loader.state_dict()["cursor"] == 1


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_ctrl_c_during_a_copy_loses_no_batch(pins):
    may_finish = threading.Event()

    def interrupt(tensor):
        if not may_finish.is_set():
            os.kill(os.getpid(), signal.SIGINT)
            may_finish.wait(60)

    loader = pinning(range(1))
    pins.before_copy, batches = interrupt, iter(loader)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            next(batches)
    finally:
        signal.signal(signal.SIGINT, before)
        may_finish.set()
    assert (loader.state_dict()["epoch"], loader.state_dict()["cursor"]) == (0, 0) and flat(batches) == [0]
