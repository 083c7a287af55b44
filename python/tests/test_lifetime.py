"""Whole programs: how they start, are interrupted, fork and end."""

import os
import signal
import sys

import pytest

on_unix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork or a signal")
WORKERS = pytest.mark.parametrize("workers", ["threads", "processes"])


def test_workers_do_not_run_an_unguarded_script_again(run):
    code = """
        import recfeed
        print("main")
        class Box:
            def __init__(self, n): self.n = n
        class Boxes:
            __len__ = lambda self: 4
            __getitem__ = lambda self, n: Box(n * factor)
        factor = 3
        print([(type(box) is Box, box.n) for batch in recfeed.DataLoader(Boxes(), 2, processes=2) for box in batch])
    """
    assert run(code) == "main\n[(True, 0), (True, 3), (True, 6), (True, 9)]\n"


@pytest.mark.parametrize("ending", ["pass", "sys.exit(0)", "del loader, batches"])
def test_the_interpreter_exits_cleanly_mid_epoch(run, testdata, ending):
    code = f"""
        import sys, time, numpy as np, recfeed, recfeed.mxnet as mx
        class Slow:
            __len__ = lambda self: 10_000
            __getitem__ = lambda self, n: time.sleep(0.001) or np.zeros(9)
        kept = []
        for loader in [
            recfeed.DataLoader(Slow(), 8, processes=2),
            recfeed.ImageLoader(sys.argv[1], transforms=[recfeed.transforms.Custom(lambda image, _: image), recfeed.transforms.Resize(8)], batch_size=1),
            mx.io.ImageRecordIter(path_imgrec=sys.argv[1], data_shape=(3, 8, 8), batch_size=1),
            recfeed.DataLoader(Slow(), 8, threads=3),
        ]:
            batches = iter(loader)
            kept.append((batches, next(batches)))
        kept.pop()
        {ending}
    """  # noqa: E501
    run(code, testdata / "im2rec/main.rec")


@on_unix
@pytest.mark.parametrize("workers", ["threads=0", "threads=1", "processes=1"])
def test_ctrl_c_ends_a_program_whose_sample_is_stuck(script, workers):
    process = script(f"""
        import signal, time, recfeed
        # A job that a shell starts in the background inherits an ignored SIGINT.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        class Stuck:
            __len__ = lambda self: 4
            __getitem__ = lambda self, n: print("stuck") or time.sleep(600)
        list(recfeed.DataLoader(Stuck(), bad_samples="replace", {workers}))
    """)
    assert process.stdout.readline() == "stuck\n"
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1].count("KeyboardInterrupt") == 1


def test_other_threads_run_while_a_loader_waits(run):
    code = """
        import threading, recfeed
        released = threading.Event()
        class Waiting:
            __len__ = lambda self: 1
            __getitem__ = lambda self, n: released.wait(60)
        threading.Timer(0.1, released.set).start()
        print(*recfeed.DataLoader(Waiting(), threads=1))
    """
    assert run(code) == "[ True]\n"


@on_unix
def test_a_forked_child_reads_and_makes_loaders_but_cannot_use_the_parents(run, testdata):
    code = """
        import os, sys, warnings, recfeed, recfeed.mxnet as mx
        warnings.simplefilter("ignore", DeprecationWarning)
        reader, stream = recfeed.Reader(sys.argv[1]), mx.recordio.MXRecordIO(sys.argv[1], "r")
        writer = mx.recordio.MXRecordIO("out.rec", "w")
        loader = recfeed.ImageLoader(sys.argv[1], "val", 5, threads=2)
        wanted = next(iter(loader)).data
        writer.write(stream.read())
        if os.fork() == 0:
            assert list(iter(stream.read, None)) == reader[1:]
            assert (next(iter(recfeed.ImageLoader(sys.argv[1], "val", 5, threads=2))).data == wanted).all()
            try:
                iter(loader)
            except recfeed.Error as error:
                print("fork" in str(error))
            sys.exit(0)
        assert os.wait()[1] == 0 and list(iter(stream.read, None)) == reader[1:] and len(list(loader)) == 2
        writer.close()
        print(list(recfeed.Reader("out.rec")) == reader[:1])
    """
    assert run(code, testdata / "im2rec/main.rec") == "True\nTrue\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@WORKERS
def test_dropped_loaders_leave_no_threads_or_descriptors(workers):
    import recfeed

    def use():
        next(iter(recfeed.DataLoader(range(100), 4, **{workers: 2})))
        return len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))

    first, *later = [use() for _ in range(4)]
    # A joined thread can stay listed for a moment.
    assert later[-1][0] <= first[0] and later[-1][1] <= first[1] + 2


@on_unix
@pytest.mark.parametrize(
    "call",
    [
        "mx.io.ImageRecordIter(path_imgrec=';'.join([path] * 200), data_shape=(3, 999, 999), resize=999, batch_size=1,"
        " mean_img='mean.bin', inter_method=4, preprocess_threads=1)",
        "next(iter(recfeed.ImageLoader(path, batch_size=10**5, sampler=[0] * 10**5, threads=0, transforms=steps)))",
        "recfeed.ImageLoader('never-written.lst', 'val')",
    ],
    ids=["mean_img", "inline batch", "opening"],
)
def test_a_signal_is_answered_within_a_long_native_call(run, testdata, call):
    code = f"""
        import os, signal, sys, recfeed, recfeed.mxnet as mx
        from recfeed import transforms as T
        path, steps = sys.argv[1], [T.Resize(1500), T.GaussianBlur(), T.Resize(2)]
        os.mkfifo("never-written.lst")
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            {call}
        except KeyboardInterrupt:
            print(os.path.exists("mean.bin"))
    """
    assert run(code, testdata / "im2rec/main.rec") == "False\n"


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_a_huge_prefetch_does_not_abort(run):
    code = """
        import os, resource
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        import recfeed
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30,) * 2)
        print(len(next(iter(recfeed.DataLoader(range(10**12), 10**5, threads=1, prefetch=65536)))))
    """
    assert run(code) == "100000\n"
