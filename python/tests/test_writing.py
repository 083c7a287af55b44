import warnings

import numpy as np
import pytest

import recfeed.mxnet as mx
from recfeed import Header, Reader, Writer


class Count:
    def __index__(self):
        return 5


@pytest.mark.parametrize("number", [5, True, np.int64(5), np.array(5), Count()])
def test_a_number_is_not_bytes(number, tmp_path):
    indexed = mx.recordio.MXIndexedRecordIO(tmp_path / "b.idx", tmp_path / "b.rec", "w")
    for call in (
        lambda: Writer(tmp_path / "a.rec").write(0, number),
        lambda: Header().pack(number),
        lambda: Header.unpack(number),
        lambda: indexed.write(number),
        lambda: indexed.write_idx(0, number),
        lambda: mx.recordio.pack((0, 0, 0, 0), number),
        lambda: mx.recordio.unpack(number),
        lambda: mx.image.imdecode(number),
    ):
        with pytest.raises(TypeError, match="must be bytes"):
            call()
    assert indexed.tell() == 0


@pytest.mark.parametrize("payload", [bytearray(b"\5"), memoryview(b"\5"), np.array([5], np.uint8), [5]])
def test_buffers_are_bytes(payload):
    assert Header.unpack(Header().pack(payload))[1] == b"\5"


def test_a_failed_finish_fails_again_and_keeps_the_work(tmp_path):
    writer = Writer(tmp_path / "a.rec")
    writer.write(1, b"mine")
    (tmp_path / "a.rec").write_bytes(b"")
    with pytest.raises(FileExistsError, match="is kept as"):
        writer.finish()
    (tmp_path / "a.rec").unlink()
    with pytest.raises(FileExistsError):
        writer.finish()
    assert list(Reader(next(tmp_path.glob(".*a.rec.part")))) == [b"mine"]


def test_finish_is_silent_only_if_the_files_are_there(tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with Writer(tmp_path / "a.rec") as writer:
            writer.finish()
    with pytest.raises(ZeroDivisionError), Writer(tmp_path / "b.rec") as writer:
        raise ZeroDivisionError
    with pytest.raises(ValueError, match="nothing is written"):
        writer.finish()


def test_a_writer_mentions_leftovers(tmp_path):
    (tmp_path / ".recfeed-AbC123.part").write_bytes(b"x")
    with pytest.warns(UserWarning, match="AbC123"):
        Writer(tmp_path / "a.rec")


def test_mxnets_writer_refuses_keys_that_would_hide_a_record(tmp_path):
    writer = mx.recordio.MXIndexedRecordIO(tmp_path / "a.idx", tmp_path / "a.rec", "w", key_type=str)
    writer.write_idx("a", Header([0, 0]).pack(b""))
    writer.write_idx("a", Header().pack(b"image"))
    for key, wanted in [("a", "repeats"), ("\x1a", "read back"), ("b ", "read back"), ("", "read back")]:
        with pytest.raises(ValueError, match=wanted):
            writer.write_idx(key, b"")
    assert writer.keys == ["a", "a"]


def test_mxnets_writer_removes_the_old_index_but_not_one_that_the_script_is_writing(tmp_path):
    with Writer(tmp_path / "a.rec") as writer:
        writer.write(7, b"old")
    mx.recordio.MXRecordIO(tmp_path / "a.rec", "w").close()
    assert not (tmp_path / "a.idx").exists()
    with open(tmp_path / "a.idx", "w"):
        mx.recordio.MXRecordIO(tmp_path / "a.rec", "w").close()
    assert (tmp_path / "a.idx").exists()


@pytest.mark.parametrize(
    ("has_old", "ending", "in_place", "kept_aside"),
    [
        (False, "", [b"new"], []),
        (False, "del writer", [b"new"], []),
        (False, "1 / 0", None, [b"new"]),
        (True, "", [b"new"], []),
        (True, "del writer", [b"old"], [b"new"]),
        (True, "1 / 0", [b"old"], [b"new"]),
    ],
)
def test_a_writer_that_is_never_finished_loses_nothing(script, tmp_path, has_old, ending, in_place, kept_aside):
    rec = tmp_path / "a.rec"
    if has_old:
        with Writer(rec) as writer:
            writer.write(0, b"old")
    code = f"""
        import recfeed
        writer = recfeed.Writer("a.rec", overwrite=True)
        writer.write(0, b"new")
        {ending}
    """
    assert "without `finish`" in script(code).communicate(timeout=120)[1]
    assert (list(Reader(rec)) if rec.exists() else None) == in_place
    assert [record for part in tmp_path.glob(".*a.rec.part") for record in Reader(part)] == kept_aside


@pytest.mark.parametrize("label", [float("nan"), [1, -float("inf")], None])
def test_a_label_that_is_no_number_warns(label):
    for pack in (Header(label).pack, lambda payload: mx.recordio.pack((0, label, 0, 0), payload)):
        with pytest.warns(UserWarning, match="no finite number"):
            assert not np.isfinite(Header.unpack(pack(b""))[0].label).all()


@pytest.mark.parametrize("label", [2**24 + 1, 2**63 - 1, np.array([1, 2**60 + 1]), 1e39])
def test_a_label_that_float32_cannot_hold_is_refused_unless_mxnets_call_packs_no_image(label):
    with pytest.raises(ValueError, match="float32"):
        Header(label).pack(b"")
    with warnings.catch_warnings(), pytest.raises(ValueError, match=r"np\.float32"):
        warnings.simplefilter("ignore")
        mx.recordio.pack((0, label, 0, 0), b"image")
    with pytest.warns(UserWarning) as caught:
        mx.recordio.pack((0, label, 0, 0), b"")
    assert "is rounded" in str(caught[-1].message)


def test_rounding_to_infinity_warns():
    with pytest.warns(UserWarning, match="stored as inf"):
        Header(1e39).pack(b"", round_labels=True)
