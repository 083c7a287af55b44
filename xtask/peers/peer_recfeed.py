"""Our own Python package, measured as the peers are."""

import measure as m
import numpy as np

import recfeed
import recfeed.mxnet as mx

if m.WORKLOAD in m.READERS:
    m.READERS[m.WORKLOAD](mx.recordio)
elif m.WORKLOAD in m.READY_MADE:
    shape, count, batch_size = m.READY_MADE[m.WORKLOAD]
    samples = [np.full(shape, number, np.float32) for number in range(m.BATCH)]
    dataset = [samples[index % m.BATCH] for index in range(count)]
    # PyTorch's persistent workers never look at the data set again either.
    batches = recfeed.DataLoader(dataset, batch_size, processes=m.WORKERS, constant=True)
    m.loader(lambda: batches)
else:
    preset = "train" if m.WORKLOAD in ("train-480", "camera", "progressive") else m.WORKLOAD
    images = recfeed.ImageLoader(m.REC, preset, m.BATCH, threads=m.WORKERS, reduce=m.WORKLOAD == "camera" or None)
    m.loader(lambda: (m.first_view(batch.data) if m.WORKLOAD == "dino" else batch.data for batch in images))
