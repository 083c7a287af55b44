"""Calls whose results MXNet and recfeed.mxnet must share.

Run in testdata/ with a Python that has MXNet 1.9.1, it writes what that gives to mxnet_calls.npz.
"""

import random

import numpy as np

ARRAYS = [
    "a.transpose(axes=(2, 0, 1))",
    "a.transpose((1, 0, 2))",
    "a.transpose()",
    "a.expand_dims(0)",
    "nd.expand_dims(a, axis=-1)",
    "a.reshape((0, -1))",
    "a.reshape(4, 0, -1)",
    "a.reshape(shape=(-2, 1))",
    "a.reshape(-3, 0)",
    "a.reshape(-4, 1, -1, -2)",
    "a.reshape(0, -4, -1, 3, 2, 2)",
    "a.reshape((-1, 0), reverse=True)",
    "nd.reshape(a, (0, -3))",
    "nd.zeros((1, 2), mx.cpu(), 'int32')",
    "nd.empty(3, dtype='uint8') * 0",
    "nd.ones(2)",
    "nd.full((2, 1), 3.5)",
    "nd.arange(3)",
    "nd.arange(1, 4, 2, repeat=2, dtype='int32')",
    "nd.zeros_like(a)",
    "nd.ones_like(a.astype('uint8'))",
    "a.as_in_context(mx.cpu())",
    *(f"im.copyMakeBorder(bytes_, 1, 2, 3, 0, type={kind})" for kind in range(5)),
    "im.copyMakeBorder(bytes_, 1, 2, 3, 0, values=(9, 8, 7))",
    "im.copyMakeBorder(floats, 1, 2, 3, 0, value=5)",
    "nd.array(im.scale_down((40, 30), (50, 45)) + im.scale_down((20, 30), (50, 45)))",
    "nd.array([im.random_crop(floats, (7, 5))[1], im.center_crop(floats, (30, 9))[1]])",
    "nd.array(im.random_size_crop(floats, (7, 5), 0.3, (0.5, 2))[1])",
    "im.fixed_crop(bytes_, 2, 3, 4, 5)",
    *(
        f"nd.array(mx.recordio.unpack_img(mx.recordio.pack_img((0, 1, 1, 0), {image}, 3, '.png'))[1], dtype='int32')"
        for image in ("wide", "wide.astype('float32') / 99", "wide.astype('int32') - 9000", "wide[..., 0] / 200")
    ),
]

# Their floats differ by rounding.
PIXELS = [
    *(f"im.imresize(floats, {size}, {interp})" for size in ("7, 5", "20, 17", "7, 17") for interp in range(5)),
    "im.imresize(floats.astype('float64'), 9, 6)",
    "im.imresize(floats[:, :, :2], 9, 6)",
    "im.imresize(floats.astype('int32'), 9, 6, 0)",
    "im.resize_short(floats, 8)",
    "im.center_crop(floats, (30, 9))[0]",
    "im.color_normalize(floats, nd.array([1, 2, 3]), nd.array([4, 5, 6]))",
    "im.SequentialAug([im.ForceResizeAug((9, 6), 10), im.ResizeAug(8, 10), im.RandomCropAug((5, 9), 10)])(floats)",
    "im.SequentialAug([im.ColorJitterAug(0.4, 0.4, 0.4)] * 3)(floats)",
    "im.SequentialAug(im.CreateAugmenter((3, 6, 8), 12, True, True, True, True, True, .3, .3, .3, .2, .1, .5))(floats)",
    "im.SequentialAug(im.CreateAugmenter((3, 6, 8), rand_crop=True, rand_gray=1, std=np.array([2.0])))(floats)",
]

RECORDS = "path_imgrec='im2rec/main.rec'"
INDEXED = f"{RECORDS}, path_imgidx='im2rec/main.idx'"
ITERATORS = [
    *(
        f"{source}, last_batch_handle={last!r}"
        for source in (RECORDS, f"{INDEXED}, shuffle=True, rand_crop=True, rand_mirror=True")
        for last in ("pad", "discard", "roll_over")
    ),
    f"{INDEXED}, num_parts=3, part_index=1",
    f"{INDEXED}, path_imglist='im2rec/main.lst', num_parts=2, part_index=1, mean=True",
    "path_imglist='im2rec/main.lst', path_root='images', shuffle=True",
    "imglist=[[1, 2, 'rgb.png'], [[3, 4], 'rgb.png']], path_root='formats', label_width=2",
]


def result(mx, call):
    random.seed(1)
    np.random.seed(1)
    numbers = np.random.RandomState(2).uniform(0, 255, (11, 14, 3))
    names = {"mx": mx, "nd": mx.nd, "im": mx.image, "np": np, "a": mx.nd.array(np.arange(24).reshape(2, 3, 4))}
    names |= {"floats": mx.nd.array(numbers), "bytes_": mx.nd.array(numbers, dtype="uint8")}
    names["wide"] = (numbers * 250).astype(np.uint16)
    if call not in ITERATORS:
        return eval(call, names).asnumpy()
    iterator, rows = eval(f"im.ImageIter(4, (3, 2, 2), {call})", names), []
    for epoch in range(3):
        for batch in iterator:
            data, label = batch.data[0].asnumpy(), batch.label[0].asnumpy()
            rows.append([epoch, batch.pad, *label.ravel(), *data.ravel()])
        iterator.reset()
    return np.array(rows, np.float32)


if __name__ == "__main__":
    import mxnet

    calls = ARRAYS + PIXELS + ITERATORS
    np.savez_compressed("mxnet_calls.npz", *(result(mxnet, call) for call in calls), calls=calls)
