"""Libraries that build their own loaders, run with `python -m recfeed.torch`."""

import json
import subprocess
import sys
import textwrap

import numpy as np
import pytest

START = """
    import json, sys, torch
    from PIL import Image
    from torchvision.datasets import ImageFolder

    torch.manual_seed(0)
    kinds = set()

    def opened(path):
        image = Image.open(path).convert("RGB")
        kinds.add(type(image._im).__name__)
        return image
"""

TIMM = """
    import random, timm.data

    random.seed(0)
    dataset = ImageFolder(sys.argv[1], loader=opened)
    options = dict(is_training=True, num_workers=0, persistent_workers=False, device=torch.device("cpu"))
    loader = timm.data.create_loader(dataset, 32, 16, color_jitter=0, **options)
    numbers = [float(images[0, 0, :16].mean() + 10 * labels[0]) for images, labels in loader]
"""

TRANSFORMERS = """
    import transformers
    from torchvision import transforms as T

    def collate(samples):
        images, labels = zip(*samples)
        return {"pixel_values": torch.stack(images), "labels": torch.tensor(labels)}

    sizes = dict(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16)
    model = transformers.ViTForImageClassification(transformers.ViTConfig(image_size=32, num_labels=4, **sizes))
    dataset = ImageFolder(sys.argv[1], T.Compose([T.RandomResizedCrop(32), T.ToTensor()]), loader=opened)
    options = dict(max_steps=6, logging_steps=1, report_to=[], use_cpu=True, save_strategy="no")
    arguments = transformers.TrainingArguments("out", **options)
    trainer = transformers.Trainer(model, arguments, collate, dataset)
    trainer.train()
    numbers = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
"""

END = """
    print(json.dumps([numbers, "Record" in kinds]))
"""


@pytest.mark.parametrize(("program", "tolerance"), [(TIMM, 0.02), (TRANSFORMERS, 0.002)], ids=["timm", "transformers"])
def test_a_library_gets_lazy_images_and_the_same_numbers(program, tolerance, users_files, tmp_path):
    (tmp_path / "train.py").write_text(textwrap.dedent(START + program + END))

    def outcome(*launcher):
        command = [sys.executable, *launcher, "train.py", users_files / "photos"]
        return json.loads(subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()[-1])

    (theirs, was_lazy), (ours, is_lazy) = outcome(), outcome("-m", "recfeed.torch")
    assert (was_lazy, is_lazy) == (False, True)
    assert len(ours) >= 6
    np.testing.assert_allclose(ours, theirs, atol=tolerance)
