import copy
import pickle
import random

import numpy as np
import pytest
from mxnet_calls import ARRAYS, ITERATORS, PIXELS, result

import recfeed.mxnet as mx

pytestmark = pytest.mark.usefixtures("testdata")


@pytest.mark.parametrize("call", ARRAYS + PIXELS + ITERATORS)
def test_a_call_gives_what_mxnet_gave(call):
    with np.load("mxnet_calls.npz") as stored:
        expected = stored[f"arr_{stored['calls'].tolist().index(call)}"]
    found = result(mx, call)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(found, expected, rtol=0, atol=2e-3 if call in PIXELS + ITERATORS else 0)


def test_an_iterator_of_ones_own_fills_rows_as_face_code_does():
    class Faces(mx.io.DataIter):
        def __init__(self):
            super().__init__(2)
            self.left = 2

        def next(self):
            if not self.left:
                raise StopIteration
            self.left -= 1
            data, label = mx.nd.empty((2, 3, 4, 4)), mx.nd.empty((2,))
            data[1][:] = mx.nd.transpose(mx.nd.ones((4, 4, 3)), axes=(2, 0, 1))
            label[1][:] = 7
            label[0] = mx.nd.array([5])
            return mx.io.DataBatch([data], [label], 0)

    batches = list(Faces())
    assert len(batches) == 2 and batches[0].label[0].asnumpy().tolist() == [5, 7]
    assert batches[0].data[0].asnumpy().sum(axis=(1, 2, 3)).tolist() == [0, 48]


def test_single_numbers_can_be_swapped_and_a_transposed_copy_changed():
    numbers = mx.nd.array([[1, 2, 3]])
    numbers[0][0], numbers[0][1] = numbers[0][1], numbers[0][0]
    numbers[0][2][:] = 9
    numbers.transpose(axes=(1, 0))[:] = 0
    assert numbers.asnumpy().tolist() == [[2, 1, 9]]


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        ("mx.image.imdecode(b'no image')", RuntimeError, "cannot decode"),
        ("mx.image.imread('absent.jpg')", FileNotFoundError, "absent.jpg"),
        ("mx.image.imresize(mx.nd.ones((2, 2, 3)), 0, 2)", ValueError, "size"),
        ("mx.image.imresize(mx.nd.ones((2, 2, 3)), 'wide', 2)", TypeError, "w is 'wide'"),
        ("mx.recordio.MXRecordIO('absent.rec', 'r')", FileNotFoundError, "absent.rec"),
        ("mx.recordio.MXIndexedRecordIO('absent.idx', 'im2rec/main.rec', 'r')", FileNotFoundError, "absent.idx"),
        ("mx.io.ImageRecordIter(batch_size=1)", ValueError, "data_shape|path_imgrec"),
        ("mx.nd.ones((2, 3)).reshape(0, 0, 0)", ValueError, "does not fit"),
        ("mx.nd.ones((2, 3)).reshape(-4, 3, -1, 0)", ValueError, "does not fit"),
        ("mx.image.ImageIter(2, (3, 4, 4), path_imgrec='im2rec/main.rec', shuffle=True)", ValueError, "path_imgidx"),
        ("mx.image.ImageIter(1, (3, 4, 4), imglist=[[0, 'im2rec/main.lst']]).next()", RuntimeError, "main.lst: cannot"),
    ],
)
def test_an_error_is_mxnets_and_keeps_its_own_type(call, kind, words):
    with pytest.raises(mx.base.MXNetError, match=words) as raised:
        eval(call)
    assert isinstance(raised.value, kind) and type(pickle.loads(pickle.dumps(raised.value))) is raised.type


def test_keys_act_as_a_list_and_make_one_only_when_they_change():
    reader = mx.recordio.MXIndexedRecordIO("im2rec/main.idx", "im2rec/main.rec", "r")
    keys, plain = reader.keys, list(reader.keys)
    assert keys + [99] == [*plain, 99] and [99] + keys == [99, *plain] and keys + keys == keys * 2 == plain * 2
    assert keys.copy() == copy.copy(keys) == copy.deepcopy(keys) == keys == plain and not keys.is_changed
    for both in (keys, plain):
        random.Random(3).shuffle(both)
        both += [both.pop(0), 4]
        both.remove(4)
    assert keys == plain != sorted(plain) and np.array(keys).tolist() == plain
    assert pickle.loads(pickle.dumps(reader)).keys == plain and list(reader.idx) == sorted(plain)
    keys.sort()
    assert keys == sorted(plain)
