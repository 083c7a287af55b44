"""`python -m recfeed.torch SCRIPT [ARGUMENTS]` runs a script with every PyTorch loader on lazy images."""

import os
import runpy
import sys

from ._install import install

_USAGE = """usage: python -m recfeed.torch SCRIPT [ARGUMENTS]
       python -m recfeed.torch -m MODULE [ARGUMENTS]

Runs a program as Python would, with every PyTorch DataLoader on lazy images."""


def main() -> None:
    arguments = sys.argv[1:]
    # Launchers such as torch.distributed.launch put their own flag first.
    flags = [arguments.pop(0)] if arguments and arguments[0].replace("_", "-").startswith("--local-rank=") else []
    if arguments in (["-h"], ["--help"]):
        print(_USAGE)
        return
    is_module = arguments[:1] == ["-m"]
    if len(arguments) <= is_module or arguments[is_module].startswith("-"):
        print(_USAGE, file=sys.stderr)
        sys.exit(2)
    program, *rest = arguments[is_module:]
    if not is_module and not os.path.exists(program):
        print(f"error: there is no script {program!r}", file=sys.stderr)
        sys.exit(2)
    install()
    sys.argv = [program, *flags, *rest]
    if is_module:
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = os.path.dirname(os.path.realpath(program))
        runpy.run_path(program, run_name="__main__")


if __name__ == "__main__":
    main()
