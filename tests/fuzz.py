"""Seeded random problems with ties, duplicates, near-collinearity, extreme scales and rare levels.

`python tests/fuzz.py FIRST STOP` runs a range of seeds, as `.ci/sanitize` does.
"""

import sys
from collections import Counter

import numpy as np

import selective as sel

# What a valid but hopeless problem may be told. Any other error is a fault.
REFUSALS = (
    "residual degrees",
    "fitted exactly",
    "y is constant",
    "allow at most",
    "needs more rows",
    "must be at most",
    "too few rows",
    "too nearly collinear",
)


# Shapes on which the lasso takes its shortcuts, by the seed's remainder.
LARGER = {2: (17, 230), 5: (17, 230), 12: (75, 33), 15: (75, 33)}


def _design(rng, rows, columns):
    kind = rng.integers(5)
    X = rng.normal(size=(rows, columns))
    if kind == 1:
        X += rng.choice([1, 5, 100]) * rng.normal(size=(rows, 1))
    elif kind == 2:
        X = np.round(X)
    elif kind == 3:
        X = (rng.random((rows, columns)) < rng.choice([0.05, 0.2, 0.5])).astype(float)
    elif kind == 4:  # a factor with rare levels, in full
        levels = rng.integers(1, columns + 1)
        X[:, :levels] = np.eye(levels)[np.minimum(rng.geometric(0.5, rows), levels) - 1]
    for _ in range(rng.choice([0, 0, 1, 3])):
        a, b, c = rng.integers(columns, size=3)
        blur = rng.choice([0, 0, 1e-4, 1e-6, 1e-7, 1e-9, 1e-12]) * rng.normal(size=rows)
        X[:, a] = rng.choice([0, 1, -1, 2]) * X[:, b] + rng.choice([0, 0, 1]) * X[:, c] + blur
    return X, kind >= 2


def _splits(cv, rows):
    """In place of 3 folds: repeats, or splits that leave some rows unused."""
    if cv.folds != 3 or rows % 3 == 0:
        return cv
    if rows % 3 == 1:
        return sel.CV(3, repeats=2, rule=cv.rule)
    orders = np.random.default_rng(rows).permuted(np.tile(np.arange(rows), (3, 1)), axis=1)
    return sel.CV([(o[2 * k + 1 :], o[: k + 1]) for k, o in enumerate(orders[:2])], rule=cv.rule)


def _procedure(rng, rows, columns, scale):
    cv = sel.CV(int(rng.choice([2, 3, 5, rows])), rule=str(rng.choice(["min", "1se"])))
    cv = _splits(cv, rows)
    steps = int(rng.integers(0, min(columns, 8) + 1))
    kind = rng.integers(7)
    if kind < 2:
        return sel.Stepwise(cv if kind else steps), True
    if kind == 2:
        direction = str(rng.choice(["forward", "backward", "both"]))
        return sel.Stepwise(str(rng.choice(["aic", "bic", "ric"])), direction=direction), True
    if kind < 5:
        return sel.LAR(cv if kind == 3 else steps), False
    l1_ratio = float(rng.choice([1, 1, 1, 0.5]))
    if kind == 5:
        return sel.Lasso(scale * 10 ** rng.uniform(-4, 0.5), l1_ratio=l1_ratio), False
    grid = (
        6
        if (rng.random() < 0.5 and l1_ratio == 1) or rng.random() < 0.05
        else scale * np.geomspace(1, 0.01, 5)
    )
    return sel.Lasso(cv, alphas=grid, eps=0.01, l1_ratio=l1_ratio), False


def problem(seed):
    rng = np.random.default_rng(seed)
    rows, columns = int(rng.integers(5, 40)), int(rng.integers(1, 20))
    rows, columns = LARGER.get(seed % 40, (rows, columns))
    X, discrete = _design(rng, rows, columns)
    coef = rng.choice([0, 0, 0, 1, -1], columns) * rng.choice([0, 0.5, 1, 30])
    y = X @ coef + rng.normal(size=rows)
    if discrete and rng.random() < 0.4:
        y = np.round(y)
    scale = rng.choice([1, 1, 1e-100, 1e-6, 1e8, 1e100])
    if rng.random() < 0.3:
        X = (X + rng.choice([0, 1e3], columns)) * 10.0 ** rng.choice([-180, -6, 0, 6, 180], columns)

    procedure, takes_groups = _procedure(rng, rows, columns, scale)
    grouped = takes_groups and rng.random() < 0.4
    groups = rng.integers(0, max(2, columns // 2), columns).tolist() if grouped else None
    options = {
        "sigma": [scale, scale, None, "selected"][rng.integers(4)],
        "condition": str(rng.choice(["model", "model", "path"])),
        "randomize": float(rng.choice([0, 0, 0, 0.2])),
        "intercept": bool(rng.random() < 0.85),
        "groups": groups,
        "keep": [groups[0] if grouped else 0] if rng.random() < 0.2 else [],
        "rng": seed,
        "family": "gaussian",  # a rounded y can have two values
    }
    return procedure, X, y * scale, options


def with_any_target(seed, options):
    """Half of the problems that can be are of the true coefficients, given the term alone."""
    default = seed % 2 and options["condition"] == "model" and options["sigma"] != "selected"
    return options | {"condition": None} if default else options


def check(seed):
    """Run one problem, and return what came of it."""
    procedure, X, y, options = problem(seed)
    try:
        result = sel.infer(procedure, X, y, **with_any_target(seed, options))
        ends = result.conf_int()
    except ValueError as error:
        if not any(reason in str(error) for reason in REFUSALS):
            raise
        return "refused"
    single = ~np.isnan(result.estimate)
    assert np.isfinite(result.log_pvalue).all()
    assert (result.log_pvalue <= 0).all()
    assert not np.isnan(result.naive_pvalue).any()
    assert options["groups"] or single.all()
    assert (ends[single, 0] < ends[single, 1]).all()
    assert np.isfinite(result.adjusted_estimate[single]).all()
    for term, statistic in list(zip(result.terms, result.statistic, strict=True))[:2]:
        region = result.region(term)
        assert not np.isnan(region).any()
        assert (
            options["randomize"]
            or ((region[:, 0] <= statistic) & (statistic <= region[:, 1])).any()
        )
    return "tied" if any("A tie, " in note for note in result.notes) else "answered"


if __name__ == "__main__":
    outcomes = Counter()
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        try:
            outcomes[check(seed)] += 1
        except Exception as error:
            outcomes["failed"] += 1
            print(f"seed {seed}: {error!r}", flush=True)
    print(dict(outcomes))
    sys.exit(bool(outcomes["failed"]))
