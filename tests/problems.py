"""Test problems, and the oracle's specs as calls of the library."""

import json
from pathlib import Path

import numpy as np

import selective as sel

REFERENCE = Path(__file__).parent / "reference"
CASES = {case["name"]: case for case in json.loads((REFERENCE / "cases.json").read_text())}

_PROCEDURES = {"stepwise": sel.Stepwise, "lar": sel.LAR, "lasso": sel.Lasso}
_OF_PROCEDURE = {
    "steps",
    "max_steps",
    "direction",
    "alpha",
    "alphas",
    "eps",
    "l1_ratio",
    "standardize",
}
_OF_DATA = {"groups", "keep", "intercept"}


def procedure_of(spec):
    arguments = {key: spec[key] for key in _OF_PROCEDURE & spec.keys()}
    if "folds" in spec:
        size = "alpha" if spec["procedure"] == "lasso" else "steps"
        arguments[size] = sel.CV(spec["folds"], rule=spec.get("rule", "min"))
    return _PROCEDURES[spec["procedure"]](**arguments)


def select(X, y, spec):
    return sel.select(
        procedure_of(spec), X, y, **{key: spec[key] for key in _OF_DATA & spec.keys()}
    )


def infer(X, y, spec, **options):
    given = {key: spec[key] for key in (_OF_DATA | {"sigma", "condition"}) & spec.keys()}
    return sel.infer(procedure_of(spec), X, y, **given | options)


def regression(seed, rows=40, columns=8, coef=(0.9, 0.0, -0.6), correlation=0.4):
    """Columns of unequal scale and mean, each correlated with the one before, and a response."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(rows, columns))
    for j in range(1, columns):
        Z[:, j] = correlation * Z[:, j - 1] + np.sqrt(1 - correlation**2) * Z[:, j]
    y = 0.5 + Z[:, : len(coef)] @ np.array(coef, float) + rng.normal(size=rows)
    return Z * rng.uniform(0.7, 1.5, columns) + rng.normal(0, 0.5, columns), y
