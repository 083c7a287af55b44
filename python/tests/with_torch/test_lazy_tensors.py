"""Lazy tensors beside PyTorch's own."""

import copy
import pickle
import random

import numpy as np
import pytest
import torch
from beside import assert_exact, assert_recorded, both_ways, encoded, opened
from torch.utils.data import default_collate
from torch.utils.dlpack import from_dlpack, to_dlpack
from torchvision import tv_tensors
from torchvision.transforms import functional as F
from torchvision.transforms import v2
from torchvision.transforms.functional import to_tensor

JPEGS = [encoded(0), encoded(1, size=(61, 83)), encoded(3, "L")]


def floats(seed=0):
    return to_tensor(opened(JPEGS[seed % 3]).resize((40, 30)))


def levels(seed=0):
    return F.pil_to_tensor(opened(JPEGS[seed % 3]).resize((40, 30)))


def by_channel(tensor):
    return torch.linspace(0.5, 0.9, len(tensor)).view(-1, 1, 1)


def erased(tensor):
    tensor[..., 3:9, 5:20] = torch.rand(len(tensor), 6, 15)
    tensor[0, -4:] = 0.5
    return tensor


def changed_through_a_view(tensor):
    tensor.permute(1, 2, 0).mul_(2).sub_(by_channel(tensor).flatten())
    return tensor


def changed_under_a_view(tensor):
    view, own = tensor[:, 2:20, 3:30], tensor.clone()
    tensor += 1
    return view, own


RECORDED = {
    "arithmetic": lambda x: (2 - x * 3 + 0.5) / 4,
    "by channel": lambda x: torch.div(x.sub(by_channel(x)), by_channel(x)),
    "in place": lambda x: x.mul_(2).add_(-1),
    "normalize": lambda x: F.normalize(x, [0.4, 0.5, 0.6][: len(x)], torch.tensor([0.2])),
    "normalize in place": lambda x: F.normalize(x, [0.5], [0.25], inplace=True),
    "v2": lambda x: v2.Normalize([0.5], [0.25])(tv_tensors.Image(x)),
    "dtypes": lambda x: (x.half(), x.double(), x.to(torch.bfloat16), x.to("cpu", torch.float32), x.type(torch.half)),
    "views": lambda x: (x[None], x.permute(1, 2, 0), x.transpose(1, 2), x[:, 5:25, -30:], x.unsqueeze(1).detach()),
    "copies": lambda x: (x.clone(), x.permute(2, 1, 0).contiguous(), x.permute(1, 0, 2) * 2),
    "erasing": erased,
    "a view of the erased": lambda x: torch.cat([erased(x)[None]] * 2),
    "through a view": changed_through_a_view,
    "under a view": changed_under_a_view,
    "stack": lambda x: (torch.stack([x, x * 2, torch.ones_like(torch.empty(x.shape))]), torch.stack((x, x), -1)),
    "cat": lambda x: (torch.cat([x, x * 2]), torch.cat([x, x[..., :9]], dim=-1)),
    "collate": lambda x: default_collate([{"image": (x, 1)}, {"image": (x + 1, 2)}]),
    "copy_": lambda x: torch.zeros(4, 50, 50)[: len(x), 5:35, :40].copy_(x),
    "copy_ as bytes": lambda x: torch.zeros(2, *x.shape, dtype=torch.uint8).copy_(x * 255),
}


@pytest.mark.parametrize("name", RECORDED)
def test_a_recorded_call_is_within_rounding_and_pytorch_repeats_it_exactly(name):
    def forced(value):
        return [forced(part) for part in value] if isinstance(value, tuple) else value.neg()

    assert_recorded(lambda seed: RECORDED[name](floats(seed)), 3)
    if not any(word in name for word in ("stack", "cat", "collate", "copy_", "of the erased")):
        assert_exact(lambda: forced(RECORDED[name](floats())))


def test_bytes_become_floats_and_rows_of_a_batch():
    def convert(seed):
        batch = torch.zeros(2, *levels(seed).shape, dtype=torch.uint8)
        batch[0] = levels(seed)
        batch[1] += levels(seed)
        return batch, levels(seed) / 255, F.convert_image_dtype(levels(seed)), levels(seed).float().div_(127.5).sub_(1)

    assert_recorded(convert, 3)


def as_data(tensor):
    other = torch.zeros(1)
    other.data = tensor
    return other


def written_through(reach):
    def write(tensor):
        reach(tensor)[...] *= 0.5
        return tensor

    return write


def with_gradient(tensor):
    (tensor.requires_grad_() ** 2).sum().backward()
    return tensor.grad


def scripted(tensor):
    return torch.jit.CompilationUnit("def twice(x):\n  return x + x\n").twice(tensor)


NEEDS_NUMBERS = {
    "dlpack": lambda x: from_dlpack(to_dlpack(x)),
    "dlpack by another name": lambda x, export=to_dlpack: torch.from_dlpack(export(x)),
    "data": as_data,
    "numpy": lambda x: (x.numpy(), np.asarray(x), np.from_dlpack(x)),
    "constructors": lambda x: (torch.Tensor(x), torch.asarray(x).neg(), torch.empty(0).set_(x), torch.empty(0).new(x)),
    "parameter": lambda x: torch.nn.Parameter(x).neg(),
    "storage": lambda x: bytes(x.untyped_storage()[:40].tolist()),
    "pickle": lambda x: (pickle.loads(pickle.dumps(x)), copy.deepcopy(x), copy.copy(x)),
    "text": lambda x: (repr(x), f"{x[0, 0, 0]:.3f}", x.tolist()[0][0]),
    "script": scripted,
    "gradient": with_gradient,
    "branch": lambda x: int(x.sum() * 1000) % 7,
    "two images": lambda x: x * 0.5 + floats() * 0.5,
    "noise": lambda x: x + torch.randn_like(x),
    "to bytes": lambda x: (x * 255).byte(),
    "one channel": written_through(lambda x: x[0]),
    "a part": written_through(lambda x: x[:, 3:9]),
    "every second row": written_through(lambda x: x[:, ::2]),
    "flat": written_through(lambda x: x.view(-1)[7:90]),
    "as an array": written_through(lambda x: x.numpy()),
    "rows": lambda x: [row for row in x],
    "masked": lambda x: x.index_put_((x > 0.5,), torch.tensor(0.0)),
    "shape in place": lambda x: x.unsqueeze_(0).transpose_(2, 3),
    "out": lambda x: torch.add(torch.ones(x.shape), 1, out=x),
    "by zero": lambda x: (x / 0).isinf(),
    "a mask": lambda x: tv_tensors.Mask(x),
    "strides": lambda x: (x.stride(), levels().stride(), (levels() / 2).stride(), x.permute(1, 2, 0).clone().stride()),
    "types": lambda x: (isinstance(x, torch.FloatTensor), type(x) == torch.Tensor, x.__class__, x.type()),  # noqa: E721
    "wrong shape": lambda x: x.sub(torch.ones(5, 1, 1)),
    "wrong dtype": lambda _: levels().div_(2),
    "wrong place": lambda x: x[5],
    "wrong value": lambda x: x.__setitem__((0, slice(2)), torch.ones(7)),
    "wrong sizes": lambda x: torch.stack([x, x[:, 1:]]),
    "wrong deviation": lambda x: F.normalize(x, [0.0], [0.0]),
    "wrong channels": lambda _: F.normalize(floats(2), [0.1] * 3, [1.0] * 3),
    "wrapping": lambda _: (levels() + 200, levels() * 2),
}


@pytest.mark.parametrize("name", NEEDS_NUMBERS)
def test_any_other_use_gets_the_real_librarys_numbers_or_its_error(name):
    assert_exact(lambda: NEEDS_NUMBERS[name](floats()))


def test_random_sequences_of_calls_keep_views_and_copies_apart():
    def assign(x, rng):
        x[..., : rng.randint(1, 9)] = rng.random()
        return x

    calls = [
        lambda x, rng: x * rng.uniform(0.5, 2),
        lambda x, rng: x.add_(rng.uniform(-1, 1)),
        lambda x, rng: x.div_(rng.uniform(0.5, 2)),
        lambda x, rng: x.transpose(rng.randrange(x.ndim), rng.randrange(x.ndim)),
        lambda x, rng: x.narrow(axis := int(np.argmax(x.shape)), rng.randint(0, 3), x.shape[axis] - 3),
        lambda x, rng: x.unsqueeze(rng.randrange(x.ndim)),
        lambda x, rng: rng.choice([x.clone, x.contiguous, x.detach, x.double, x.float, x.squeeze])(),
        assign,
    ]

    def sequence(seed):
        rng = random.Random(seed)
        tensors = [floats(seed) if seed % 2 else levels(seed) / 255]
        for _ in range(rng.randint(1, 7)):
            tensors.append(rng.choice(calls)(rng.choice(tensors[-3:]), rng))
        return tensors

    natives = 0
    for seed in range(400):
        assert_exact(lambda seed=seed: [tensor.neg() for tensor in sequence(seed)])
        found, is_native = both_ways(lambda seed=seed: sequence(seed), span=4)
        assert max(found, default=0) < 1, seed
        natives += is_native
    assert natives > 200
