"""How often each job reads a Dask array, and how many bytes its tasks return."""

import pickle
from unittest.mock import patch

import dask
import dask.array as da
import numpy as np

import hullfit
from benchmarks.harness import usgs_mixtures
from hullfit.blocks import Rows, cluster

N, CHUNK = 600_000, 150_000  # chunks of 128 MiB in float32, which is Dask's usual size


def main():
    X, A, epsilon = usgs_mixtures(N, 10, dtype=np.float32)
    jobs = {
        "`simplex_lstsq`": lambda X: hullfit.simplex_lstsq(X, A).sum().compute(),
        "`self_dictionary(radius=)`": lambda X: hullfit.self_dictionary(X, radius=2 * epsilon),
        "`SelfDictionary.fit`": hullfit.SelfDictionary().fit,
        "`ArchetypalAnalysis(10).fit`": hullfit.ArchetypalAnalysis(10).fit,
        "`unmix`, with its maps": lambda X: hullfit.unmix(X).abundances.sum().compute(),
    }
    reads, sizes, as_worker = [], [], cluster.as_worker

    def chunk(block_id):
        reads.append(block_id)
        return X[block_id[0] * CHUNK :][:CHUNK]

    def measured(job, part):
        result = as_worker(job, part)
        if not isinstance(result, Rows):
            lazy_output = isinstance(result, np.ndarray) and len(result) == CHUNK
            sizes.append(0 if lazy_output else len(pickle.dumps(result)))
        return result

    lazy = da.map_blocks(chunk, chunks=((CHUNK,) * (N // CHUNK), X.shape[1:]), meta=X[:0, :0])
    print("| job | readings of X | returned by tasks, as a share of X |\n|---|---|---|")
    with dask.config.set(scheduler="synchronous"), patch.object(cluster, "as_worker", measured):
        for name, job in jobs.items():
            del reads[:], sizes[:]
            job(lazy)
            print(f"| {name} | {len(reads) * CHUNK / N:g} | {sum(sizes) / X.nbytes:.2%} |")


if __name__ == "__main__":
    main()
