"""`same_training.py FOLDER`: fine-tunes ResNet-18 on class folders, through PyTorch's loader and through ours.

With one seed, the two must differ less than two seeds of PyTorch's loader do.
"""

import sys
from typing import Any, NamedTuple

import timm
import torch
from torch.utils.data import Subset
from torchvision import transforms as T
from torchvision.datasets import ImageFolder

import recfeed.torch

EPOCHS, BATCH, SIDE = 3, 16, 128
TO_NUMBERS = [T.ToTensor(), T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))]
TRAINING = T.Compose([T.RandomResizedCrop(SIDE, (0.35, 1)), T.RandomHorizontalFlip(), *TO_NUMBERS])
VALIDATION = T.Compose([T.Resize(SIDE * 8 // 7), T.CenterCrop(SIDE), *TO_NUMBERS])


class Run(NamedTuple):
    losses: torch.Tensor
    right: int
    held_out: int


def fine_tune(folder: str, loader: Any, seed: int) -> Run:
    train, val = ImageFolder(folder, TRAINING), ImageFolder(folder, VALIDATION)
    indices = torch.randperm(len(train), generator=torch.Generator().manual_seed(0)).tolist()
    held_out = len(indices) // 4
    torch.manual_seed(seed)
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=len(train.classes))
    body = [weights for name, weights in model.named_parameters() if not name.startswith("fc.")]
    optimizer = torch.optim.AdamW([{"params": model.fc.parameters(), "lr": 1e-2}, {"params": body, "lr": 1e-4}])
    batches = loader(Subset(train, indices[held_out:]), BATCH, shuffle=True, num_workers=1, drop_last=True)
    # At a constant rate, the final accuracy would mostly tell of the last few batches.
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS * len(batches))
    losses = []
    for _ in range(EPOCHS):
        for images, labels in batches:
            loss = torch.nn.functional.cross_entropy(model(images), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
    model.eval()
    with torch.no_grad():
        batches = loader(Subset(val, indices[:held_out]), BATCH)
        right = sum(int((model(images).argmax(1) == labels).sum()) for images, labels in batches)
    return Run(torch.tensor(losses), right, held_out)


def main(folder: str) -> None:
    theirs = fine_tune(folder, torch.utils.data.DataLoader, 0)
    ours = fine_tune(folder, recfeed.torch.DataLoader, 0)
    other_seed = fine_tune(folder, torch.utils.data.DataLoader, 1)
    print(f"| {len(theirs.losses)} steps | images right | mean difference of the loss | largest |")
    print("|---|--:|--:|--:|")
    for name, run in {"PyTorch": theirs, "recfeed": ours, "PyTorch, other seed": other_seed}.items():
        differences = (run.losses - theirs.losses).abs()
        print(f"| {name} | {run.right} of {run.held_out} | {differences.mean():.4f} | {differences.max():.4f} |")
    ours_apart, seeds_apart = ((run.losses - theirs.losses).abs().mean() for run in (ours, other_seed))
    # One image may lie on the edge between two classes.
    if ours_apart >= seeds_apart or abs(ours.right - theirs.right) > max(abs(other_seed.right - theirs.right), 1):
        sys.exit("the loaders differ more than two seeds do")


if __name__ == "__main__":
    main(*sys.argv[1:])
