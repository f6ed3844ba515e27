"""Shapes at which time or memory could grow faster than the problem does.

`python benchmarks/cliffs.py [NAME ...]` runs each in a fresh process, with no options and with
target="selected". It prints CPU time, and the growth of the peak resident memory, which is read
from Linux's /proc. Set OMP_NUM_THREADS=1.
"""

import subprocess
import sys
import time

import numpy as np

import selective as sel

from harness import duration, sparse_problem, table, watch_memory

TARGETS = {"default": None, "selected": "selected"}
PATIENCE = 90  # seconds, after which a case is stopped


def inference(procedure, X, y, **given):
    return lambda target: sel.infer(procedure, X, y, target=target, **given).conf_int()


def narrow_type(dtype):
    X, y = sparse_problem(0, 100_000, 200, 10, 0.03)
    return X.size, inference(sel.Stepwise(10), (10 * X).astype(dtype), y)


def limits(rule):
    X, y = sparse_problem(0, 5_000, 3, 1, 0.2)
    return X.size, inference(sel.Lasso(sel.CV(5_000, rule=rule), alphas=2_000), X, y)


def leave_one_out():
    X, y = sparse_problem(0, 5_000, 50, 5, 0.1)
    return X.size, inference(sel.Stepwise(sel.CV(5_000)), X, y)


def factor():
    rows, levels = 5_000, 900
    X, y = sparse_problem(0, rows, 10, 3, 0.2)
    codes = np.arange(rows) % levels
    X = np.column_stack([X, codes[:, None] == np.arange(1, levels)])
    groups = [*range(10), *[10] * (levels - 1)]
    return X.size, inference(sel.Stepwise(), X, y + np.sin(codes), groups=groups)


def backward(columns):
    X, y = sparse_problem(0, 3 * columns, columns, 10, 0.3)
    return X.size, inference(sel.Stepwise("aic", direction="backward"), X, y)


def stepwise(rows, columns, size, steps):
    X, y = sparse_problem(0, rows, columns, 10, size)
    return X.size, inference(sel.Stepwise(max_steps=steps), X, y)


def goodness_of_fit():
    X, y = sparse_problem(0, 1_000, 2_000, 10, 0.3)
    procedure = sel.Stepwise(max_steps=20)
    return X.size, lambda target: sel.infer(
        procedure, X, y, target=target, sigma=1.0
    ).goodness_of_fit()


def repeats(number):
    X, y = sparse_problem(0, 1_000, 500, 10, 0.3)
    return X.size, inference(sel.Stepwise(sel.CV(5, repeats=number)), X, y)


CASES = {
    "float64": lambda: narrow_type(np.float64),
    "float32": lambda: narrow_type(np.float32),
    "int8": lambda: narrow_type(np.int8),
    "limits": lambda: limits("min"),
    "limits-1se": lambda: limits("1se"),
    "leave-one-out": leave_one_out,
    "factor": factor,
    "backward-100": lambda: backward(100),
    "backward": lambda: backward(1_000),
    "1000x2000": lambda: stepwise(1_000, 2_000, 0.3, 20),
    "goodness-of-fit": goodness_of_fit,
    "500x5000": lambda: stepwise(500, 5_000, 0.5, 15),
    "500x50000": lambda: stepwise(500, 50_000, 0.5, 15),
    "1-repeat": lambda: repeats(1),
    "10-repeats": lambda: repeats(10),
}


def measure(name, target):
    """Print one row's cells, a line each."""
    entries, call = CASES[name]()
    sel.infer(sel.Stepwise(), *sparse_problem(0, 30, 3, 1, 1.0))  # loads the libraries
    rise, start = watch_memory(), time.process_time()
    call(TARGETS[target])
    print(duration(time.process_time() - start))
    print(f"{rise() / 1e6:.0f}\n{8 * entries / 1e6:.0f}")


def rows(names):
    for name in names:
        for target in TARGETS:
            command = [sys.executable, __file__, "--measure", name, target]
            try:
                cells = subprocess.check_output(command, text=True, timeout=PATIENCE).splitlines()
            except subprocess.TimeoutExpired:
                cells = [f"stopped after {PATIENCE} s", "", ""]
            yield name, target, *cells


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(*sys.argv[2:])
    else:
        header = "Case", "Target", "CPU time", "Peak memory, MB", "X in float64, MB"
        table(header, rows(sys.argv[1:] or CASES))
