"""`python against_timm.py PHOTOS`: how often ResNet-18 gives one class through timm's evaluation transform and ours."""

import sys

import timm
import torch
from PIL import Image

import recfeed

model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
transform = timm.data.create_transform(**timm.data.resolve_data_config(model=model))
same, count = 0, 0
with torch.no_grad():
    for batch in recfeed.ImageLoader(sys.argv[1], transforms=transform, exif=False, extras=["path"], framework="torch"):
        theirs = torch.stack([transform(Image.open(path).convert("RGB")) for path in batch.extras["path"]])
        same += int((model(batch.data).argmax(1) == model(theirs).argmax(1)).sum())
        count += len(theirs)
print(f"the same class for {same} of {count} photos")
sys.exit(same < 0.97 * count)
