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
    with pytest.warns(UserWarning, match="nothing is written"):
        writer.finish()


def test_a_writer_mentions_leftovers_and_repeated_keys(tmp_path):
    (tmp_path / ".recfeed-AbC123.part").write_bytes(b"x")
    with pytest.warns(UserWarning, match="AbC123"):
        writer = Writer(tmp_path / "a.rec")
    for key in "aba":
        writer.write(key, b"")
    with pytest.warns(UserWarning, match="keys repeat, such as a"):
        writer.finish()


def test_mxnets_writer_mentions_keys_that_will_not_be_found(tmp_path):
    writer = mx.recordio.MXIndexedRecordIO(tmp_path / "a.idx", tmp_path / "a.rec", "w", key_type=str)
    writer.write_idx("a", b"")
    for key, wanted in [("a", "keys repeat"), ("\x1a", "read back"), ("b ", "read back"), ("", "read back")]:
        with pytest.warns(UserWarning, match=wanted):
            writer.write_idx(key, b"")


@pytest.mark.parametrize("label", [float("nan"), [1, -float("inf")], None])
def test_a_label_that_is_no_number_warns(label):
    for pack in (Header(label).pack, lambda payload: mx.recordio.pack((0, label, 0, 0), payload)):
        with pytest.warns(UserWarning, match="no finite number"):
            assert not np.isfinite(Header.unpack(pack(b""))[0].label).all()


@pytest.mark.parametrize("label", [2**24 + 1, 2**63 - 1, np.array([1, 2**60 + 1]), 1e39])
def test_a_label_that_float32_cannot_hold_is_refused_and_in_mxnets_call_warns(label):
    with pytest.raises(ValueError, match="float32"):
        Header(label).pack(b"")
    with pytest.warns(UserWarning) as caught:
        mx.recordio.pack((0, label, 0, 0), b"")
    assert "is rounded" in str(caught[-1].message)


def test_rounding_to_infinity_warns():
    with pytest.warns(UserWarning, match="stored as inf"):
        Header(1e39).pack(b"", round_labels=True)
