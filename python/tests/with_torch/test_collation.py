import pytest
import torch

import recfeed


@pytest.mark.parametrize("processes", [0, 1])
def test_tensor_subclasses_and_mixed_dtypes_collate_as_in_pytorch(processes):
    class Marked(torch.Tensor):
        pass

    items = [(torch.ones(2).as_subclass(Marked), torch.ones(2, dtype=dtype)) for dtype in (torch.int64, torch.bfloat16)]
    (batch,) = recfeed.DataLoader(items, 2, processes=processes)
    for found, wanted in zip(batch, torch.utils.data.default_collate(items), strict=True):
        assert (type(found), found.dtype, found.tolist()) == (type(wanted), wanted.dtype, wanted.tolist())


def test_a_data_sets_own_torch_generator_does_not_repeat_across_workers():
    generator = torch.Generator()

    class Drawing:
        def __len__(self):
            return 16

        def __getitem__(self, index):
            return torch.rand((), generator=generator, dtype=torch.float64)

    first, second = (torch.cat(list(recfeed.DataLoader(Drawing(), seed=0, processes=n))) for n in (2, 3))
    assert len(first.unique()) == 16 and torch.equal(first, second)
