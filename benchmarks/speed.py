"""Our time to select and test, over scikit-learn's time only to select, on one thread.

python benchmarks/speed.py [PART_OF_A_NAME ...]
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn import linear_model
from sklearn.model_selection import KFold, PredefinedSplit
from threadpoolctl import threadpool_limits

import selective as sel

from harness import duration, seconds, sparse_problem, table

SLIDE_15 = (100, 200, 5, 1.0)
STEPWISE = sel.Stepwise(sel.CV(5), max_steps=10)


def omp(steps):
    return partial(linear_model.OrthogonalMatchingPursuitCV, max_iter=steps)


class Workload(NamedTuple):
    name: str
    setting: tuple
    procedure: object
    baseline: Callable
    target: float
    data_sets: int = 31
    repeats: int = 5
    options: dict = {"sigma": 1.0}  # noqa: RUF012


WORKLOADS = [
    Workload("Stepwise with CV, n=100, p=200, 10 steps", SLIDE_15, STEPWISE, omp(10), 0.25),
    Workload("The same, sigma unknown", SLIDE_15, STEPWISE, omp(10), 0.5, options={}),
    Workload(
        "n=1,000, p=2,000, ten of 0.3, 20 steps",
        (1000, 2000, 10, 0.3),
        sel.Stepwise(max_steps=20),
        omp(20),
        0.33,
        9,
        3,
    ),
    Workload(
        "n=100,000, p=200, ten of 0.03, 20 steps",
        (100_000, 200, 10, 0.03),
        sel.Stepwise(max_steps=20),
        omp(20),
        0.15,
        3,
        1,
    ),
    Workload(
        "n=500, p=50,000, ten of 0.5, 15 steps",
        (500, 50_000, 10, 0.5),
        sel.Stepwise(max_steps=15),
        omp(15),
        0.5,
        5,
        1,
    ),
    Workload(
        "LAR with CV, n=50, p=100, 10 steps",
        (50, 100, 5, 1.0),
        sel.LAR(max_steps=10),
        partial(linear_model.LarsCV, max_iter=10),
        0.25,
    ),
    Workload(
        "Lasso, alpha=0.25, n=100, p=200",
        SLIDE_15,
        sel.Lasso(0.25),
        lambda cv: linear_model.Lasso(0.25),
        1,
    ),
    Workload(
        "Lasso with the default CV, n=100, p=200",
        SLIDE_15,
        sel.Lasso(),
        linear_model.LassoCV,
        5,
        15,
        1,
    ),
    Workload(
        "50 groups of 4, n=100, 8 steps, path",
        SLIDE_15,
        sel.Stepwise(8),
        omp(10),
        1,
        options={"sigma": 1.0, "condition": "path", "groups": np.arange(200) // 4},
    ),
]


def baseline_for(make, procedure, X, y):
    """The scikit-learn estimator, on our folds."""
    labels = sel.select(procedure, X, y).folds
    return make(cv=KFold(5) if labels is None else list(PredefinedSplit(labels).split()))


def measure(work):
    times = []
    for seed in range(work.data_sets):
        X, y = sparse_problem(seed, *work.setting)
        infer = partial(sel.infer, work.procedure, X, y, **work.options)
        fit = partial(baseline_for(work.baseline, work.procedure, X, y).fit, X, y)
        calls = infer, fit, lambda infer=infer: infer().conf_int()
        times.append([seconds(call, work.repeats) for call in calls])
    ours, theirs, with_intervals = np.transpose(times)
    return (
        work.name,
        duration(np.median(ours)),
        duration(np.median(theirs)),
        f"**{np.median(ours / theirs):.2g}**",
        work.target,
        f"{np.median(with_intervals / ours):.2f}",
    )


def measure_batch(name, run, items, target):
    """The time for each item of a batch, over one fit."""
    times = []
    for seed in range(7):
        X, y = sparse_problem(seed, *SLIDE_15)
        Y = np.random.default_rng(seed).permuted(np.tile(y, (items, 1)), axis=1).T
        fit = partial(baseline_for(omp(10), STEPWISE, X, y).fit, X, y)
        times.append([seconds(partial(run, X, y, Y), 1) / items, seconds(fit, 9)])
    ours, theirs = np.transpose(times)
    ratio = f"**{np.median(ours / theirs):.2g}**"
    return name, duration(np.median(ours)), duration(np.median(theirs)), ratio, target, ""


def many(X, y, Y):
    return sel.infer_many(STEPWISE, X, Y, sigma=y.std(), progress=False)


def permute(X, y, Y):
    return sel.permutation_test(STEPWISE, X, y, n_resamples=Y.shape[1], rng=0, progress=False)


def rows(wanted):
    for work in WORKLOADS:
        if wanted(work.name):
            yield measure(work)
    for batch in (
        ("A permuted response in `infer_many`", many, 2000, 0.05),
        ("A draw in `permutation_test`", permute, 9999, 0.01),
    ):
        if wanted(batch[0]):
            yield measure_batch(*batch)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # scikit-learn's, about convergence
    header = (
        "Workload",
        "selective",
        "scikit-learn",
        "Ratio",
        "Target",
        "With intervals, over without",
    )
    with threadpool_limits(1):
        table(header, rows(lambda name: any(part in name for part in sys.argv[1:] or [""])))
