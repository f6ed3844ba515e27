"""What the Python drivers share: ``python DRIVER WORKLOAD DATA...`` prints one JSON object.

A data file is a CSV table with y in its first column. The object holds the peer's ``version``
and, per file, a run: ``seconds``, ``terms`` (counted from 0), ``pvalues`` and, under CV, ``folds``.
"""

import json
import sys
import timeit
from importlib.metadata import version

import numpy as np

WARM_UP_COLUMNS = 12


def timed(analyse, X, y):
    """Return the run of ``analyse(X, y)``, repeated until that has taken 0.2 seconds."""
    run = {}
    calls, seconds = timeit.Timer(lambda: run.update(analyse(X, y))).autorange()
    return {**run, "seconds": seconds / calls}


def main(package, workloads):
    analyse = workloads[sys.argv[1]]
    tables = [np.loadtxt(path, delimiter=",") for path in sys.argv[2:]]
    data = [(table[:, 1:].copy(), table[:, 0].copy()) for table in tables]
    analyse(data[0][0][:, :WARM_UP_COLUMNS], data[0][1])
    runs = [timed(analyse, X, y) for X, y in data]
    print(json.dumps({"version": version(package), "runs": runs}, default=np.ndarray.tolist))
