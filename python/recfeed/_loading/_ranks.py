"""Which of a job's processes this is."""

import os
import sys


def running_ranks() -> tuple[int, int] | None:
    """This rank and the number of ranks. The process group comes first, since Lightning's launcher sets no RANK."""
    group = getattr(sys.modules.get("torch"), "distributed", None)
    if group is not None and group.is_available() and group.is_initialized():
        return group.get_rank(), group.get_world_size()
    try:
        return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    except (KeyError, ValueError):
        return None


def required_ranks() -> tuple[int, int]:
    if ranks := running_ranks():
        return ranks
    raise ValueError(
        "distributed=True needs a process group of torch.distributed, or RANK and WORLD_SIZE as torchrun sets them; "
        "under Lightning, make the loader in train_dataloader"
    )


def seed_of_rank(seed: int, rank: int) -> int:
    """Rank 0 keeps the seed. A second call undoes the first."""
    return seed ^ (rank * 0x9E3779B97F4A7C15 % 2**63)
