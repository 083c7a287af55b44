import itertools
import os
import pickle
import signal
import sys
import threading

import pytest
from sources import batches, command, epoch, loader_of

import recfeed
import recfeed.mxnet as mx

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
on_unix = pytest.mark.skipif(sys.platform == "win32", reason="it needs fork or signals")


def test_every_place_gives_the_local_batches(server, stored):
    wanted = batches(stored / "a.rec")
    command("index", f"{stored}/s-0.tar")
    command("index", stored / "a.rec", "--seek")
    (stored / "a.classes").write_text("\n".join("abcdefghij"))
    for place in (server.url, "s3://bucket", "gs://bucket"):
        assert batches(f"{place}/a.rec") == wanted
        assert batches(f"{place}/s-{{0..1}}.tar", threads=0) == wanted
        assert loader_of(f"{place}/a.rec").classes == list("abcdefghij")
    assert batches("s3://bucket/s-*") == batches("gs://bucket/") == wanted
    assert any("Credential=dummy/" in headers.get("Authorization", "") for headers in server.requests)
    assert batches(f"{server.url}/a.rec", read_ahead=0) == wanted


def test_readers_and_commands_take_urls(server, stored, samples, tmp_path):
    local = recfeed.Reader(stored / "a.rec")
    assert list(pickle.loads(pickle.dumps(recfeed.Reader("s3://bucket/a.rec")))) == list(local)
    assert list(iter(mx.recordio.MXRecordIO("s3://bucket/a.rec", "r").read, None)) == list(local)
    assert mx.recordio.MXIndexedRecordIO("s3://bucket/a.idx", "s3://bucket/a.rec", "r").read_idx(9) == local[9]
    assert mx.gluon.data.RecordFileDataset(f"{server.url}/a.rec?signed=a.b")[9] == local[9]

    def first_batch(place):
        paths = {"path_imgrec": f"{place}/a.rec", "path_imgidx": f"{place}/a.idx"}
        return next(mx.io.ImageRecordIter(data_shape=(3, 8, 8), batch_size=9, shuffle=True, **paths)).data[0].asnumpy()

    assert (first_batch("s3://bucket") == first_batch(stored)).all()
    assert command("info", "s3://bucket/a.rec") == command("info", stored / "a.rec")
    assert "200 records" in command("verify", "s3://bucket/a.rec", "--decode")
    assert "200 samples" in command("index", "s3://bucket/s-*.tar", "--index-folder", tmp_path / "indexes")
    server.sent.clear()
    loader_of("s3://bucket/s-*.tar", index_folder=tmp_path / "indexes")
    assert sum(server.sent) <= 2 * 4096
    with pytest.raises(ValueError, match="only read"):
        recfeed.Writer("s3://bucket/b.rec")


def test_blocks_make_few_requests_for_the_local_batches(server, stored):
    for name in ("a.rec", "s-0.tar"):
        command("index", stored / name, "--force")
        loader = loader_of(f"{server.url}/{name}", shuffle="blocks")
        server.sent.clear()
        assert epoch(loader) == epoch(loader_of(stored / name, shuffle="blocks"))
        assert len(server.sent) <= 6 and sum(server.sent) <= 1.1 * (stored / name).stat().st_size


def test_passing_faults_change_nothing(server, stored):
    statuses = itertools.cycle([None, 503, None, 429, None, None, 500])
    server.fault = lambda _: next(statuses)
    assert batches(f"{server.url}/a.rec") == batches(stored / "a.rec")


@pytest.mark.parametrize("threads", [0, 2])
@pytest.mark.parametrize("status", [503, 403, 404])
def test_an_outage_ends_the_epoch_and_the_loader_goes_on(server, stored, status, threads):
    wanted, url = batches(stored / "a.rec"), server.url.replace("//", "//me:secret@") + "/a.rec?signature=secret"
    loader = loader_of(url, patience=0.5, read_ahead=0, bad_samples="replace", threads=threads)
    loop, found = iter(loader), []
    with pytest.raises(ConnectionError, match=rf"{server.url}/a\.rec.*{status}") as raised:
        for batch in loop:
            found += epoch([batch])
            server.fault = lambda _: status
    assert list(loop) == [] and loader.stats().bad_samples == 0
    assert "secret" not in f"{raised.value} {loader.state_dict()}"
    server.fault = lambda _: None
    loader.load_state_dict(loader.state_dict())
    assert found + epoch(loader) + epoch(loader) == wanted


@on_unix
def test_a_read_that_ctrl_c_has_ended_is_made_again(server, stored):
    def interrupt(_):
        server.fault = lambda _: None
        os.kill(os.getpid(), signal.SIGINT)
        over.wait(60)

    over, wanted = threading.Event(), epoch(loader_of(stored / "a.rec"))
    loop = iter(loader_of(f"{server.url}/a.rec", read_ahead=0, threads=0))
    found = epoch([next(loop)])
    server.fault, before = interrupt, signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            for batch in loop:
                found += epoch([batch])
    finally:
        signal.signal(signal.SIGINT, before)
        over.set()
    assert found + epoch(loop) == wanted


def test_a_replaced_object_ends_the_epoch(server, stored):
    loader = loader_of(f"{server.url}/a.rec", bad_samples="zero")
    (stored / "a.rec").write_bytes((stored / "a.rec").read_bytes()[:-1] + b"x")
    with pytest.raises(ConnectionError, match=r"a\.rec.*replaced"):
        epoch(loader)


@pytest.mark.parametrize("workers", [{"threads": 2}, {"processes": 1}])
def test_an_outage_is_no_bad_sample_of_a_python_data_set(server, workers):
    reader = recfeed.Reader(f"{server.url}/a.rec")
    next(loop := iter(recfeed.DataLoader(reader, 4, True, collate=len, bad_samples="replace", **workers)))
    server.fault = lambda _: 403
    with pytest.raises(PermissionError, match="403"):
        list(loop)
    assert list(loop) == []


def test_an_outage_in_a_step_of_the_user_ends_the_epoch(server, stored):
    def consult(image, rng):
        try:
            reader[199]
            return image
        except PermissionError as error:
            refusal = error
        raise LookupError("no answer") from refusal

    reader = recfeed.Reader(f"{server.url}/a.rec")
    steps = [recfeed.transforms.Resize((8, 8)), recfeed.transforms.Custom(consult)]
    loop = iter(recfeed.ImageLoader(stored / "a.rec", transforms=steps, batch_size=4, bad_samples="replace", threads=0))
    server.fault = lambda _: 403
    with pytest.raises(LookupError, match="no answer"):
        next(loop)
    assert list(loop) == []


def test_an_aws_profile_signs(server, monkeypatch, tmp_path):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert len(recfeed.Reader("s3://bucket/a.rec")) == 200
    assert not any("Authorization" in headers for headers in server.requests)
    (tmp_path / "config").write_text(
        "[profile lab]\nregion=eu-west-3\naws_access_key_id=lab\naws_secret_access_key=x\n"
    )
    monkeypatch.setenv("AWS_PROFILE", "lab")
    assert len(recfeed.Reader("s3://bucket/a.rec")) == 200
    assert "Credential=lab/" in (signature := server.requests[-1]["Authorization"]) and "/eu-west-3/" in signature


@on_unix
def test_a_reader_works_after_a_fork(server, run):
    code = """
        import os, sys, warnings, recfeed
        warnings.simplefilter("ignore", DeprecationWarning)
        reader = recfeed.Reader(sys.argv[1])
        wanted = reader[::20]
        if os.fork() == 0:
            os._exit(reader[::20] != wanted)
        print(reader[::20] == wanted, os.wait()[1])
    """
    assert run(code, f"{server.url}/a.rec") == "True 0\n"


@on_unix
@pytest.mark.parametrize(
    "wait",
    ["recfeed.Reader(url)", "reader[150]", "list(loaders[0])", "list(loaders[1])"],
)
def test_ctrl_c_leaves_a_wait_for_a_server(server, script, wait):
    code = f"""
        import sys, recfeed
        url = sys.argv[1]
        reader = recfeed.Reader(url)
        loaders = [recfeed.ImageLoader(url, "val", threads=threads, patience=1000) for threads in (0, 2)]
        print("ready")
        open(sys.argv[2]).close()
        {wait}
    """
    os.mkfifo(gate := server.folder / "gate")
    process = script(code, f"{server.url}/a.rec", gate)
    assert process.stdout.readline() == "ready\n"
    asked, over = threading.Event(), threading.Event()
    server.fault = lambda _: asked.set() or over.wait()
    gate.write_text("")
    assert asked.wait(60)
    process.send_signal(signal.SIGINT)
    # The server stays silent, so only the signal can end this.
    assert "KeyboardInterrupt" in process.communicate(timeout=8)[1]
    server.fault = lambda _: None
    over.set()


@on_unix
def test_the_cache_is_shared_and_survives_kills_and_a_full_disk(server, stored, script, run, tmp_path):
    code = """
        import itertools, resource, signal, sys, recfeed
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[3]),) * 2)
        for batch in recfeed.ImageLoader(sys.argv[1], "train", 8, cache=sys.argv[2], read_ahead=0):
            print(len(batch.ids))
    """
    url, cache = f"{server.url}/a.rec", tmp_path / "cache"
    output, errors = script(code, url, cache, 50_000).communicate(timeout=60)
    assert output == "8\n" * 25 and "cache" in errors
    for process in [script(code, url, cache, 10**9) for _ in range(3)]:
        process.stdout.readline()
        process.kill()
    assert batches(url, cache=cache) == (wanted := batches(stored / "a.rec"))
    loader = loader_of(url, cache=cache)
    server.fault = lambda _: 403
    assert epoch(loader) + epoch(loader) == wanted
