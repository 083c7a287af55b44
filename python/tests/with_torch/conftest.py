import random

import numpy as np
import pytest
import torch

pytest.register_assert_rewrite("beside", "folders")


@pytest.fixture
def folder(tmp_path):
    from folders import write_folder

    return write_folder(tmp_path / "images")


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)
