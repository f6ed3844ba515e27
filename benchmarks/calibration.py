"""Long simulations: power, coverage, the choice of method, and non-normal errors.

python benchmarks/calibration.py [power] [coverage] [methods] [noise]
"""

import sys

import numpy as np
from joblib import Parallel, delayed

import selective as sel

from harness import sparse_problem, table

SHAPE = (100, 200)
STEPWISE = sel.Stepwise(sel.CV(5), max_steps=10)


def five(size, columns=200):
    return np.r_[np.full(5, size), np.zeros(columns - 5)]


def simulate(procedure, design, coef, n_runs, methods=("adjusted",), **options):
    return sel.simulate(
        procedure, design, coef, n_runs=n_runs, rng=0, n_jobs=-1, methods=methods, **options
    )


def power():
    methods = "adjusted", "adjusted_path"
    yield "Coefficients", "Power, model", "Power, path", "Type 1 error, model", "Type 1 error, path"
    for size in 1.0, 0.5, 0.0:
        runs = simulate(STEPWISE, SHAPE, five(size), 10_000, methods, intervals=False)
        rates = [
            f"{np.mean(runs.pvalue[m][runs.true] <= 0.05):.3f}" if size else "" for m in methods
        ]
        yield (
            size,
            *rates,
            *(f"{runs.type1_error[m]:.3f}" if runs.null.sum() > 999 else "" for m in methods),
        )


def coverage():
    sizes = 0.0, 0.25, 0.5, 1.0
    yield "Procedure", "Sigma", *(f"Coefficients of {size:g}" for size in sizes)
    procedures = {
        "Stepwise, CV": (STEPWISE, 4000),
        "Stepwise, 5 steps": (sel.Stepwise(5), 4000),
        "Stepwise, RIC": (sel.Stepwise("ric"), 8000),
        "LAR, CV": (sel.LAR(max_steps=10), 4000),
        "LAR, 5 steps": (sel.LAR(5), 4000),
        "Lasso, alpha=0.25": (sel.Lasso(0.25), 4000),
        "Lasso, CV over 20 penalties": (sel.Lasso(alphas=20, eps=0.03), 2000),
    }
    settings = {
        "known": (200, {}),
        "selected": (200, {"estimate_sigma": True}),
        "full (p=30)": (30, {"estimate_sigma": True}),
        "selected, randomize=0.2": (200, {"estimate_sigma": True, "randomize": 0.2}),
    }
    for name, (procedure, n_runs) in procedures.items():
        for setting, (columns, options) in settings.items():
            results = (
                simulate(procedure, (100, columns), five(size, columns), n_runs, **options)
                for size in sizes
            )
            yield name, setting, *(f"{100 * runs.coverage['adjusted']:.1f}" for runs in results)


def one_run(procedure, size, seed):
    """By method: true variables found, and each interval's coverage, length and ratio to naive."""
    X, y = sparse_problem(seed, *SHAPE, 5, size)
    results = {
        '`"model"`': sel.infer(procedure, X, y, sigma=1),
        '`"path"`': sel.infer(procedure, X, y, sigma=1, condition="path"),
        "`randomize=0.2`": sel.infer(procedure, X, y, sigma=1, randomize=0.2, rng=seed),
    }
    for holdout in 0.2, 0.5:
        try:
            results[f"`split`, {holdout:.0%} held out"] = sel.split(
                procedure, X, y, sigma=1, holdout=holdout, rng=seed
            )
        except ValueError:  # more terms than rows to test them on: nothing is found
            results[f"`split`, {holdout:.0%} held out"] = sel.split(
                sel.Stepwise(0), X, y, sigma=1, rng=seed
            )
    outcomes = {}
    for method, result in results.items():
        rows = slice(None) if result.holdout_rows is None else result.holdout_rows
        design = np.column_stack([np.ones(len(X)), X[:, list(result.terms)]])[rows]
        target = np.linalg.lstsq(design, (X @ five(size))[rows])[0][1:]
        (low, high), naive = result.conf_int().T, np.diff(result.naive_conf_int())[:, 0]
        found = np.sum((np.array(result.terms) < 5) & (result.pvalue <= 0.05))
        outcomes[method] = (
            found,
            np.array([(low <= target) & (target <= high), high - low, (high - low) / naive]),
        )
    return outcomes


def methods():
    yield (
        "Procedure",
        "Coefficients",
        "Method",
        "Found",
        "Coverage",
        "Median length",
        "Longest",
        "Longest over naive",
    )
    for name, procedure, n_runs in ("Stepwise", STEPWISE, 3000), ("Lasso", sel.Lasso(), 300):
        for size in 0.5, 1.0:
            runs = Parallel(-1, prefer="threads")(
                delayed(one_run)(procedure, size, seed) for seed in range(n_runs)
            )
            for method in runs[0]:
                found = np.mean([run[method][0] for run in runs]) / 5
                covered, length, ratio = np.hstack([run[method][1] for run in runs])
                sizes = (f"{value:.3g}" for value in (np.median(length), length.max(), ratio.max()))
                yield name, size, method, f"{found:.1%}", f"{covered.mean():.1%}", *sizes


def noise():
    designs = {
        f"n={n}, p={p}": sparse_problem(0, n, p, 0, 0)[0] for n, p in (SHAPE, (100, 20), (1000, 20))
    }
    yield "Errors", *designs

    def kinds(X):
        spread = abs(X[:, 0]) / np.sqrt(np.mean(X[:, 0] ** 2))
        return {
            "Normal": lambda rng, n: rng.standard_normal(n),
            "Heavy-tailed: t, 3 df": lambda rng, n: rng.standard_t(3, n) / np.sqrt(3),
            "Skewed: exponential": lambda rng, n: rng.exponential(size=n) - 1,
            "Skewed: log-normal": lambda rng, n: (
                (rng.lognormal(size=n) - np.exp(0.5)) / np.sqrt(np.e**2 - np.e)
            ),
            "Unequal variance: sd 1 or 3, unrelated to X": lambda rng, n: (
                np.resize([1, 3], n) * rng.standard_normal(n) / np.sqrt(5)
            ),
            "Unequal variance: sd in proportion to one column's size": lambda rng, n: (
                spread * rng.standard_normal(n)
            ),
        }

    for kind in kinds(np.ones((1, 1))):
        results = (
            simulate(
                STEPWISE,
                X,
                np.zeros(X.shape[1]),
                10_000,
                noise=kinds(X)[kind],
                estimate_sigma=True,
                intervals=False,
            )
            for X in designs.values()
        )
        yield kind, *(f"{runs.type1_error['adjusted']:.3f}" for runs in results)


if __name__ == "__main__":
    for part in power, coverage, methods, noise:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            rows = part()
            table(next(rows), rows)
