#!/usr/bin/env bash
# setup.sh ENVS [NAME...]: installs the loaders that `cargo xtask bench --peers ENVS` compares with.
# Each gets an environment of its own. Needs Python 3.11 as python3, and micromamba for torch, dali and albumentations.
set -euo pipefail
envs=${1:?usage: setup.sh ENVS [mx torch dali tf mlx turboloader albumentations ray]}
shift
[ $# -gt 0 ] || set -- mx torch dali tf mlx turboloader albumentations ray

venv() { python3 -m venv "$env" && "$env/bin/python" -m pip install -q --only-binary :all: "$@"; }
conda() { micromamba create -y -q --override-channels -c conda-forge -p "$env" python=3.11 pip "$@"; }

for name; do
  env=$envs/$name
  [ ! -e "$env" ] || continue
  case $name in
  mx) venv mxnet==1.9.1 numpy==1.23.5 opencv-python-headless==4.8.1.78 pillow ;;
  torch) conda pytorch-cpu=2.13 'torchvision=0.28=cpu*' && "$env/bin/python" -m pip install -q datasets webdataset timm albumentations==2.0.8 ;;
  dali) conda nvidia-dali-python=1.53 numpy ;;
  albumentations) conda pytorch-cpu=2.13 && "$env/bin/python" -m pip install -q albumentations==2.0.8 ;;
  ray) venv 'ray[data]==2.61.0' ;;
  tf) venv tensorflow-cpu==2.22.0 ;;
  mlx) venv mlx-data==0.1.0 numpy ;;
  turboloader) venv turboloader==2.39.0 ;;
  *) echo "unknown peer: $name" >&2 && exit 2 ;;
  esac || { rm -rf "$env" && exit 1; }
done
