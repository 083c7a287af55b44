"""Follows the pages of the manual, block by block."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"


def blocks(page, *kinds):
    """The blocks of these kinds in their order, each with its kind."""
    found = re.findall(r"^```(.+?)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [(kind, code) for kind, code in found if kind in kinds]


def commands(code, program):
    return [shlex.split(line, comments=True) for line in code.splitlines() if line.startswith(f"{program} ")]


def has_plain_code(page):
    return any(kind == "python" or commands(code, "recfeed") for kind, code in blocks(page, "sh", "python"))


def python(folder, *arguments):
    # Ranks meet on loopback alone.
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    return subprocess.check_output([sys.executable, *arguments], cwd=folder, env=environment, timeout=300, text=True)


def follow(page, folder, *kinds):
    """Gives what each block has printed. Of a `sh` block, it runs the lines that call `recfeed`."""
    printed = []
    for kind, code in blocks(page, *kinds):
        if kind == "sh":
            printed += [python(folder, "-m", *words) for words in commands(code, "recfeed")]
            continue
        (folder / "train.py").write_text(code, encoding="utf-8")
        printed.append(on_two_ranks(folder) if kind == "python torchrun" else python(folder, "train.py"))
    return printed


def on_two_ranks(folder, *arguments):
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    return python(folder, *launch, "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "train.py", *arguments)
