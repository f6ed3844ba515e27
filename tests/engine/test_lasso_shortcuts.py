"""The lasso's shortcuts for wide and tall designs, against brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import selective as sel

import oracle
import oracle_inference as brute
import problems
from problems import regression

ROWS = 24
WIDE = {"procedure": "lasso", "folds": np.arange(ROWS) % 3, "alphas": 8, "eps": 0.01}
SPARSE_SPLITS = [(np.r_[k + 6 : k + 22] % ROWS, np.r_[k : k + 5]) for k in (0, 7, 14)]
VARIANTS = {
    "plain": {},
    "keep": {"keep": [7]},
    "origin": {"intercept": False},
    "unscaled": {"standardize": False},
    "1se": {"rule": "1se"},
    "net": {"l1_ratio": 0.5, "alphas": 5},
    "small-folds": {"folds": np.arange(ROWS) // 2, "alphas": 4},
    "unused-rows": {"folds": SPARSE_SPLITS},
}


def check_term_region(X, y, spec, result, term, direction):
    """The line's scale is the statistic's, which an offset may have shifted."""
    k = result.terms.index(term)
    curve = brute.Curve.along(X, y, direction, 1.0)
    curve.u *= np.sign(curve.estimate * result.estimate[k])
    curve.statistic = result.statistic[k]
    curve.z = y - curve.statistic * curve.u
    region = result.region(term)
    brute.check_region(X, y, spec, curve, region, {term}, points=20, reach=30)
    for x in (-20, -10, 10, 20):
        inside = ((region[:, 0] <= x) & (x <= region[:, 1])).any()
        assert inside == (term in oracle.select(X, curve.response(x), spec).terms), x


def residual(X, term, others, intercept=True):
    Q = brute.span(X, others, intercept)
    return X[:, term] - Q @ (Q.T @ X[:, term])


@pytest.mark.parametrize("name", VARIANTS)
def test_a_wide_lasso_that_is_followed_by_its_rows(name):
    X, y = regression([1, len(name)], ROWS, 400, coef=(3, 0, -2), correlation=0)
    spec = WIDE | VARIANTS[name] | {"sigma": 1.0, "target": "debiased"}
    result, expected = problems.infer(X, y, spec), oracle.select(X, y, spec)
    assert result.terms == expected.terms
    assert_allclose(result.selection.cv_error, expected.cv_error, rtol=1e-7)
    kept, intercept = spec.get("keep", []), spec.get("intercept", True)
    search = {"procedure": "stepwise", "steps": "ric", "max_steps": ROWS // 5, "keep": kept}
    for term in {result.terms[0], result.terms[-1]} - set(kept):
        blanked = np.where(np.arange(400) == term, 0, X)
        neighbours = oracle.select(blanked, X[:, term], search | {"intercept": intercept}).terms
        check_term_region(X, y, spec, result, term, residual(X, term, neighbours, intercept))


@pytest.mark.parametrize("l1_ratio", [1, 0.9])
def test_a_wide_lasso_on_the_circle(l1_ratio):
    X, y = regression(5, ROWS, 400, coef=(4, 0, -3), correlation=0)
    spec = WIDE | {"alphas": 5, "l1_ratio": l1_ratio, "eps": 0.3, "sigma": "selected"}
    result = problems.infer(X, y, spec)
    curve = brute.Curve.of_term(X, y, spec, 0)
    brute.check_region(X, y, spec, curve, result.region(0), "model", points=20)


@pytest.mark.parametrize("name", ["plain", "keep", "origin", "unscaled"])
@pytest.mark.parametrize(("rows", "correlation"), [(70, 0), (100, 0.8), (400, 0.4)])
def test_a_tall_lasso_whose_small_penalties_have_floors(name, rows, correlation):
    X, y = regression([2, rows], rows, 34, coef=(0.8, 0, -0.5), correlation=correlation)
    spec = {"procedure": "lasso", "folds": np.arange(rows) % 4, "alphas": 24} | VARIANTS[name]
    spec |= {"sigma": 1.0, "target": "full"}
    result = problems.infer(X, y, spec)
    for term in {0, result.terms[-1]} - {7}:
        others = [j for j in range(34) if j != term]
        direction = residual(X, term, others, spec.get("intercept", True))
        check_term_region(X, y, spec, result, term, direction)


def test_a_small_penalty_that_wins_only_further_along_the_line_is_not_ruled_out():
    """A near copy lets the term's direction be fitted only at small penalties."""
    X, y = regression(4, 120, 34, coef=(1, 0, -0.6), correlation=0)
    X[:, 1] = X[:, 0] + 0.05 * X[:, 1]
    spec = {"procedure": "lasso", "folds": np.arange(120) % 4, "alphas": 24, "sigma": 1.0}
    result = problems.infer(X, y, spec | {"target": "full"})
    term = min(result.terms)
    direction = residual(X, term, [j for j in range(34) if j != term])
    far = y + 25 * direction / np.linalg.norm(direction)
    assert oracle.select(X, far, spec).path[1] > oracle.select(X, y, spec).path[1] + 8
    check_term_region(X, y, spec, result, term, direction)


@pytest.mark.parametrize("seed", [47, 67, 112, 120])
def test_the_walk_breaks_ties_among_many_dummies_as_selection_does(seed):
    rng = np.random.default_rng([5, seed])
    rows = int(rng.integers(12, 30))
    X = 1.0 * (rng.standard_normal((rows, 6 * rows)) > rng.choice([0, 0.8, 1.5]))
    y = 2 * X[:, :3].sum(axis=1) + rng.standard_normal(rows)
    lasso = sel.Lasso(sel.CV(np.arange(rows) % 4), alphas=15, standardize=False)
    result = sel.infer(lasso, X, y, target="selected", sigma=1.0)
    term, *others = result.terms
    curve = brute.Curve.along(X, y, residual(X, term, others), 1.0)
    lo, hi = result.region(term).T
    for x in curve.statistic + np.linspace(-0.6, 0.6, 30):
        same = sel.select(lasso, X, curve.response(x)).terms == result.terms
        assert same == ((lo <= x) & (x <= hi)).any()
