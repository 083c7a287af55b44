"""Worker processes see what a script has set, in its modules and in a data set that holds an open file."""

import importlib
import os
import random
import sys
import textwrap
import threading

import numpy as np
import pytest

from recfeed import DataLoader


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes a module of the program's own, and imports it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    names = []

    def write(name, code):
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(code))
        importlib.invalidate_caches()
        names.append(name)
        return importlib.import_module(name)

    yield write
    for name in names:
        del sys.modules[name]


def sample(loader):
    ((item,),) = loader
    return item


def loader_of(data):
    return DataLoader(data, collate=list, processes=1)


SETTINGS = """
    import argparse, dataclasses, logging, threading, types
    size, flip, args, mean = 1, False, None, None
    PRESETS = {"small": {"side": 1}, "large": {"side": 9}}
    preset = PRESETS["small"]
    table = {"rate": 1, "lock": threading.Lock()}
    names = ["a"]
    MISSING = object()
    log = logging.getLogger()

    class Defaults:
        depth = 1

    @dataclasses.dataclass
    class Config:
        width: int = 1

    config = Config()

    def configure():
        global flip
        if log:
            log.debug("flipping")
        flip = True
"""

FACES = """
    import settings
    from settings import config

    class Faces:
        def __len__(self):
            return 1

        def __getitem__(self, index, names=settings.names):
            import late
            s = settings
            return repr([
                s.size, s.flip, s.args and s.args.rate, s.mean, s.PRESETS, s.preset, s.table["rate"], names,
                s.Defaults.depth, config.width, late.offset, getattr(s, "added", None),
            ])
"""


def test_plain_values_of_modules_reach_workers_in_each_epoch(module):
    settings, late = module("settings", SETTINGS), module("late", "offset = 0")
    data = module("faces", FACES).Faces()
    # It would fail in a worker that imported it again.
    module("unused", "open('imported', 'x').close()")
    settings.size = 2
    loader = loader_of(data)
    assert sample(loader) == data[0]
    settings.configure()
    settings.args, settings.mean = settings.argparse.Namespace(rate=0.5, log=settings.log), np.ones(2)
    settings.preset, settings.table["rate"], settings.added = settings.PRESETS["large"], 3, {4}
    settings.Defaults.depth, settings.config.width, late.offset = 5, 6, 7
    settings.names.append("b")
    assert sample(loader) == data[0]


def test_a_later_import_leaves_the_draws_of_a_single_worker(module):
    code = """
        import random
        class Draws(list):
            def __getitem__(self, index):
                return self.generator.random()
    """
    data = module("draws", code).Draws([0])
    data.generator = random.Random(1)
    loader = loader_of(data)
    module("later", "rate = 1")
    assert sample(loader) == data[0]


def test_a_module_opens_its_own_files_in_a_worker(module):
    data = module(
        "store",
        """
        import os
        _file, _is_open, _files, _keys = None, False, None, None

        def _open():
            global _file, _is_open
            _file, _is_open = open("log", "ab"), True

        class Store:
            def __len__(self):
                return 1

            def __getitem__(self, index):
                return read()

        def read():
            global _files, _keys
            if not _is_open:
                _open()
            if _keys is None:
                _keys, _files = ["a"], {"a": _file}
            return _files["a"].write(b"x"), os.getpid()
        """,
    ).Store()
    data[0]
    loader = loader_of(data)
    assert sample(loader) == sample(loader) != data[0]
    sys.modules["store"]._file.close()


OPENING = """
    import functools, os, threading

    class Scaled:
        scale = 1

        def __len__(self):
            return 1

        def __getitem__(self, index):
            self.handle().locked()
            return self.scale, os.getpid()

    class FromNone(Scaled):
        def __init__(self):
            self.lock, self.is_open = None, False

        def handle(self):
            if not self.is_open:
                self.lock, self.is_open = threading.Lock(), True
            return self.lock

    class FromNothing(Scaled):
        def handle(self):
            if not hasattr(self, "lock"):
                self.lock = threading.Lock()
            return self.lock

    class Cached(Scaled):
        lock = functools.cached_property(lambda self: threading.Lock())

        def handle(self):
            return self.lock

    class ForEachShard(Scaled):
        def __init__(self):
            self.locks = {}

        def handle(self):
            return self.locks.setdefault(0, threading.Lock())

    class Opener:
        __slots__ = ("lock",)

        def __init__(self):
            self.lock = None

        def __call__(self):
            self.lock = self.lock or threading.Lock()
            return self.lock

    class Within(Scaled):
        def __init__(self):
            self.handle = Opener()
"""


@pytest.mark.parametrize("kind", ["FromNone", "FromNothing", "Cached", "ForEachShard", "Within"])
def test_what_a_look_at_a_sample_has_opened_hides_no_change(module, kind):
    data = getattr(module("opening", OPENING), kind)()
    loader = loader_of(data)
    first = sample(loader)
    assert data[0] == (1, os.getpid()) and sample(loader) == first
    data.scale = 2
    assert sample(loader)[0] == 2


def test_a_script_may_keep_its_file_in_a_global(run):
    code = """
        import recfeed
        file, scale = None, 1
        class Scaled:
            __len__ = lambda self: 1
            def __getitem__(self, index):
                global file
                file = file or open("log", "ab")
                return scale
        loader = recfeed.DataLoader(Scaled(), processes=1)
        loader.dataset[0]
        scale = 2
        print(*loader)
    """
    assert run(code) == "[2]\n"


def test_a_change_that_cannot_be_pickled_is_refused(module):
    data = module("opening", OPENING).FromNone()
    data.extra = None
    loader = loader_of(data)
    data.extra = threading.Lock()
    with pytest.raises(TypeError, match="cannot be pickled.*__getstate__"):
        sample(loader)
