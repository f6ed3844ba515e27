"""Our time to select and test, over scikit-learn's time only to select, on one thread.

python benchmarks/speed.py [default] [selected] [real] [workers] [pages] [--only PART_OF_A_NAME]
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn import linear_model
from sklearn.model_selection import KFold, PredefinedSplit
from threadpoolctl import threadpool_limits

import selective as sel

import scenarios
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
    options: dict = {"sigma": 1.0, "target": "selected"}  # noqa: RUF012


SELECTED = [
    Workload("Stepwise with CV, n=100, p=200, 10 steps", SLIDE_15, STEPWISE, omp(10), 0.25),
    Workload(
        "The same, sigma unknown", SLIDE_15, STEPWISE, omp(10), 0.5, options={"sigma": "selected"}
    ),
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
    return sel.infer_many(STEPWISE, X, Y, sigma=y.std(), target="selected", progress=False)


def permute(X, y, Y):
    return sel.permutation_test(STEPWISE, X, y, n_resamples=Y.shape[1], rng=0, progress=False)


def selected(wanted):
    """The talk's test: p-values alone, with sigma known unless stated."""
    yield "Workload", "selective", "scikit-learn", "Ratio", "Target", "With intervals, over without"
    yield from (measure(work) for work in SELECTED if wanted(work.name))
    for batch in (
        ("A permuted response in `infer_many`", many, 2000, 0.05),
        ("A draw in `permutation_test`", permute, 9999, 0.01),
    ):
        if wanted(batch[0]):
            yield measure_batch(*batch)


def whole_call(procedure, baseline, problems, repeats):
    """Median times of a call with no options, intervals included, and of scikit-learn's fit."""
    times = []
    for X, y in problems:
        fit = partial(baseline_for(baseline, procedure, X, y).fit, X, y)
        ours = seconds(
            lambda X=X, y=y: sel.infer(procedure, X, y, progress=False).conf_int(), repeats
        )
        times.append([ours, seconds(fit, repeats)])
    ours, theirs = np.transpose(times)
    return (
        duration(np.median(ours)),
        duration(np.median(theirs)),
        f"**{np.median(ours / theirs):.3g}**",
    )


def default(wanted):
    lasso = sel.Lasso(), linear_model.LassoCV
    net = sel.Lasso(l1_ratio=0.5), linear_model.ElasticNetCV
    yield "Workload", "selective", "scikit-learn", "Ratio", "Target"
    for name, setting, (procedure, baseline), target, data_sets, repeats in [
        ("Stepwise, 100 x 200, 10 steps", SLIDE_15, (STEPWISE, omp(10)), 0.5, 31, 5),
        *(
            (
                f"Stepwise, {rows:,} x {columns:,}, ten of {size}, {steps} steps",
                (rows, columns, 10, size),
                (sel.Stepwise(max_steps=steps), omp(steps)),
                *rest,
            )
            for rows, columns, size, steps, *rest in [
                (1000, 2000, 0.3, 20, 0.5, 7, 3),
                (100_000, 200, 0.03, 20, 0.15, 3, 1),
                (500, 50_000, 0.5, 15, 0.5, 3, 1),
            ]
        ),
        ("`Lasso()`, 100 x 200", SLIDE_15, lasso, 2, 7, 1),
        ("`Lasso()`, 1,000 x 500", (1000, 500, 5, 1.0), lasso, 2, 5, 1),
        ("`Lasso()`, 200 x 5,000", (200, 5000, 5, 1.0), lasso, 3, 3, 1),
        ("`Lasso(l1_ratio=0.5)`, 100 x 3,000", (100, 3000, 5, 1.0), net, 5, 1, 1),
    ]:
        if wanted(name):
            problems = (sparse_problem(seed, *setting) for seed in range(data_sets))
            yield name, *whole_call(procedure, baseline, problems, repeats), target
    if wanted(name := "A permuted response in `infer_many`, no intervals"):
        run = lambda X, y, Y: sel.infer_many(STEPWISE, X, Y, progress=False)  # noqa: E731
        yield measure_batch(name, run, 2000, 0.1)[:-1]


def real(wanted):
    """The numeric columns of real designs, with sparse responses, and an AR(0.9) design."""

    def draw(name, seed):
        rng = np.random.default_rng(seed)
        if name == "AR(0.9)":
            return scenarios.sparse(rng, 200, 1.0, 0.9)[:2]
        X, y, *_ = scenarios.real(rng, name)
        return X.select_dtypes("number").to_numpy(float), y

    yield "Design", "Procedure", "selective", "scikit-learn", "Ratio"
    for name in filter(wanted, ["eyedata", "hiv_3tc", "ames", "AR(0.9)"]):
        problems = [draw(name, seed) for seed in range(5)]
        yield name, "Stepwise", *whole_call(STEPWISE, omp(10), problems, 3)
        yield name, "`Lasso()`", *whole_call(sel.Lasso(), linear_model.LassoCV, problems, 1)


def workers(wanted):
    yield "Call", "One worker", "Two", "Speed-up"
    X, y = sparse_problem(0, *SLIDE_15)
    one, two = (
        seconds(lambda n=n: sel.infer(sel.Lasso(), X, y, n_jobs=n, progress=False).conf_int(), 3)
        for n in (1, 2)
    )
    yield "`Lasso()`, 100 x 200", duration(one), duration(two), f"{one / two:.2f}"


def pages(wanted):
    """Some virtual machines give idle memory back to their host, and it is then slow to reuse."""

    def touch():
        np.empty(100_000 * 200)[::512] = 0

    yield "Writing to each page of 160 MB", "Time"
    for name, pause in ("Just after it was freed", 0), ("Five seconds later", 5):
        times = []
        for _ in range(5):
            touch()
            time.sleep(pause)
            times.append(seconds(touch, 1))
        yield name, duration(np.median(times))


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # scikit-learn's, about convergence
    parts = {part.__name__: part for part in (default, selected, real, workers, pages)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--only", default="", help="part of a row's name")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for part in arguments.parts:
            rows = parts[part](lambda name: arguments.only in name)
            table(next(rows), rows)
