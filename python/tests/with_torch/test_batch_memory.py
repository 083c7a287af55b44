"""The recycled memory of `recfeed.torch.DataLoader`."""

import gc
import os
import signal
import sys
import weakref
from itertools import islice

import pytest
import torch
from beside import Made, encoded, opened
from torchvision.transforms import functional as F

from recfeed.torch import DataLoader

PHOTO = encoded(0)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def numbered(index):
    """Each of its numbers lies between the index and the next."""
    return F.to_tensor(opened(PHOTO).resize((128, 128))) * 0.9 + index


def is_batch(batch, number):
    return torch.equal(batch.floor().amax((1, 2, 3)), torch.tensor([2.0 * number, 2 * number + 1]))


def blocks():
    """The mappings and the descriptors of our shared memory in this process."""
    with open("/proc/self/maps") as maps:
        mapped = maps.read().count("shm-storage")
    return mapped, sum("shm-storage" in os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd"))


@pytest.mark.parametrize("workers", [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}], ids=str)
def test_memory_is_used_again_but_not_while_any_view_of_it_is_kept(workers):
    loader = DataLoader(Made(120, numbered), 2, **workers)
    assert len({batch.data_ptr() for _ in range(2) for batch in loader}) <= 16
    kept = [
        (batch[:, :, :2], batch.numpy(), batch.untyped_storage())[number % 3] for number, batch in enumerate(loader)
    ]
    assert len(list(loader)) == 60
    del loader
    for number, held in enumerate(kept):
        batch = torch.empty(0).set_(held).view(2, 3, -1, 1) if number % 3 == 2 else torch.as_tensor(held)
        assert is_batch(batch, number)


@on_linux
def test_kept_batches_take_no_descriptors_and_nothing_outlives_them():
    gc.collect()
    before = blocks()
    loader = DataLoader(Made(200, numbered), 2, num_workers=2, persistent_workers=True)
    kept, gone = list(loader), weakref.ref(loader)
    assert blocks()[1] - before[1] <= 12
    gc.disable()
    try:
        del loader, kept
        assert gone() is None and blocks() == before
    finally:
        gc.enable()


@on_linux
def test_a_batch_that_a_fork_has_copied_is_never_written_again():
    loop = iter(DataLoader(Made(60, numbered), 2, num_workers=1))
    batch, (waiting, done) = next(loop), os.pipe()
    if (child := os.fork()) == 0:
        os.read(waiting, 1)
        os._exit(0 if is_batch(batch[:, :1, :1], 0) else 1)
    del batch
    assert all(is_batch(batch, number) for number, batch in enumerate(loop, 1))
    os.write(done, b".")
    assert os.waitpid(child, 0)[1] == 0


@on_linux
def test_a_killed_worker_is_pytorchs_error_and_leaks_nothing():
    gc.collect()
    before = blocks()
    loop = iter(DataLoader(Made(400, numbered), 2, num_workers=2))
    first = list(islice(loop, 3))
    with pytest.raises((RuntimeError, OSError, EOFError)):
        os.kill(loop._workers[0].pid, signal.SIGKILL)
        list(loop)
    assert is_batch(first[2], 2)
    del loop, first
    gc.collect()
    assert blocks() == before


def test_a_tensor_of_the_data_sets_own_is_sent_as_pytorch_sends_it():
    shared, large = torch.zeros(3).share_memory_(), torch.arange(4_000_000)
    dataset = Made(2, lambda index: (numbered(index), shared, large[index : index + 2], torch.empty(0), "text"))
    for index, (image, same, part, empty, text) in enumerate(DataLoader(dataset, None, num_workers=1)):
        same += 1
        assert (image.floor().max(), part.tolist(), empty.shape, text) == (index, [index, index + 1], (0,), "text")
    assert shared.tolist() == [2, 2, 2]


def test_pinning_copies_each_batch_on_pytorchs_thread(monkeypatch):
    """A stand-in for the accelerator, whose pinned memory is a plain copy."""
    copies = []
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor, *_: copies.append(tensor.clone()) or copies[-1])
    for owner in filter(None, [torch.cuda, getattr(torch, "accelerator", None)]):
        for name in {"is_available", "current_device", "current_device_index", "set_device", "set_device_index"} & {
            *dir(owner)
        }:
            monkeypatch.setattr(owner, name, lambda *_, answer=name == "is_available": answer or 0)
    found = list(DataLoader(Made(20, numbered), 2, num_workers=2, pin_memory=True))
    assert {*map(id, found)} == {*map(id, copies)} and all(
        is_batch(batch, number) for number, batch in enumerate(found)
    )
