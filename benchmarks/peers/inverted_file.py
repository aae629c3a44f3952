"""Each descriptor's 33 nearest by faiss: inverted_file.py UNITS.npy CELLS_VISITED OUT.npy."""

import math
import sys
import time

import faiss
import numpy as np

_, source, visited, out = sys.argv
units = np.load(source)
started = time.perf_counter()
index = faiss.index_factory(
    units.shape[1], f"IVF{math.isqrt(len(units))},Flat", faiss.METRIC_INNER_PRODUCT
)
index.train(units)
index.add(units)
index.nprobe = int(visited)
_, nearest = index.search(units, 33)
print(time.perf_counter() - started)
np.save(out, nearest.astype(np.int32))
