"""The shortcuts for wide terms, large models, many folds and narrow types, against brute force."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import selective as sel
from selective._data.whiten import whiten_groups

import oracle
import oracle_inference as brute
import problems
from problems import regression


def check_regions(X, y, spec, terms=2, points=8):
    result, expected = problems.infer(X, y, spec | {"sigma": 1.0}), oracle.select(X, y, spec)
    assert result.terms == expected.terms
    if expected.cv_error is not None:
        assert_allclose(result.selection.cv_error, expected.cv_error, rtol=1e-7)
    for term in result.terms[:terms]:
        curve = brute.Curve.of_term(X, y, spec | {"sigma": 1.0}, term)
        brute.check_region(X, y, spec, curve, result.region(term), "model", points, reach=8)
    return result


def with_factor(levels, effect, nested=False):
    """Three columns, a factor with a level of one row, and a fourth column. It is in the canonical
    basis, since a fold that lacks a level predicts by the basis."""
    X, y = regression(levels, 4 * levels, 4, coef=(0.5, 0, -0.4))
    codes = np.append(levels - 1, np.arange(len(y) - 1) % (levels - 1))
    if nested:
        X[:, 0] = np.cos(codes)
        y += X[:, 0]
    X = np.column_stack([X[:, :3], np.eye(levels)[codes][:, 1:], X[:, 3]])
    groups = [0, 1, 2, *[3] * (levels - 1), 4]
    X = whiten_groups(X, np.array([0, 1, 2, 3, levels + 2, levels + 3]), True)[0]
    return X, y + effect * np.sin(codes), groups


@pytest.mark.parametrize(("effect", "nested"), [(0, False), (1.2, False), (1.2, True)])
@pytest.mark.parametrize(
    "spec",
    [
        {"folds": np.arange(160) // 54, "max_steps": 4},
        {"folds": np.arange(160) // 12, "max_steps": 2},
        {"steps": "aic", "direction": "both"},
        {"steps": "aic", "direction": "backward"},
    ],
    ids=["cv", "small-folds", "both", "backward"],
)
def test_a_wide_factor(spec, effect, nested):
    X, y, groups = with_factor(40, effect, nested)
    check_regions(X, y, spec | {"procedure": "stepwise", "groups": groups}, terms=1)


def test_a_factor_that_is_added_in_panels():
    X, y, groups = with_factor(135, 2)
    spec = {"procedure": "stepwise", "groups": groups, "folds": np.arange(540) // 180}
    assert 3 in check_regions(X, y, spec | {"max_steps": 3}, terms=1, points=4).terms


def test_a_wide_term_leaves_once_others_stand_in_for_it():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(150, 4))
    y = 3 * parts[:, :3].sum(axis=1) + rng.normal(size=150)
    X = np.column_stack([parts[:, :3].sum(axis=1), np.zeros((150, 32)), parts])
    X[:, :33] += 0.5 * rng.normal(size=(150, 33))
    spec = {"procedure": "stepwise", "steps": "aic", "direction": "both"}
    spec["groups"] = [*[0] * 33, 1, 2, 3, 4]
    assert (0, -1) in oracle.select(X, y, spec).path[0]
    check_regions(X, y, spec)


def test_answers_do_not_depend_on_what_was_remembered():
    X, y, groups = with_factor(135, 1.2)
    Y = np.column_stack([y[::-1], y + X[:, 1], y])
    alone = sel.infer(sel.Stepwise(), X, y, groups=groups)
    many = sel.infer_many(sel.Stepwise(), X, Y, groups=groups, n_jobs=1)
    assert_array_equal(many.pvalue[-len(alone.terms) :], alone.pvalue)


def test_backward_from_many_columns():
    X, y = regression(1, 90, 36)
    spec = {"procedure": "stepwise", "steps": "bic", "direction": "backward"}
    check_regions(X, y, spec, terms=1, points=4)


@pytest.mark.parametrize("correlation", [0.3, 0.999])
@pytest.mark.parametrize("rule", [{"steps": "aic"}, {"steps": "p", "settings": [0.1, 0.1]}])
def test_backward_when_every_order_of_removal_counts(rule, correlation):
    X, y = regression(6, 50, 16, correlation=correlation)
    spec = {"procedure": "stepwise", "direction": "backward", "keep": [9], "sigma": 1.0} | rule
    result = problems.infer(X, y, spec | {"target": "full"})
    assert result.terms == oracle.select(X, y, spec).terms
    term = min(set(result.terms) - {9})
    curve = brute.Curve(X, y, [j for j in range(16) if j != term], range(16), 1.0)
    brute.check_region(X, y, spec, curve, result.region(term), {term}, reach=20)


def test_a_large_fit_with_aliased_and_nearly_aliased_columns():
    X, y = regression(2, 400, 170)
    X[:, 130] = X[:, 3] - X[:, 125]
    X[:, 150] = X[:, 140] + 1e-4 * X[:, 150]
    result = sel.infer(sel.Stepwise(1), X, y, target="full", sigma="full")
    coef = np.linalg.lstsq(np.column_stack([np.delete(X, 130, 1), np.ones(400)]), y)[0]
    assert_allclose(result.estimate, coef[list(result.terms)], rtol=1e-9)
    assert result.statistic[0] == pytest.approx(
        brute.Curve(X, y, list(range(1, 170)), list(range(170)), "full").statistic, rel=1e-9
    )


@pytest.mark.parametrize("rows", [140, 260])
def test_goodness_of_fit_against_many_columns(rows):
    X, y = regression(3, rows, 190)
    X[:, 120], y = X[:, 3] - X[:, 110], y + 2 * X[:, 185]
    result = sel.infer(sel.Stepwise(2), X, y, sigma=1.0, target="selected")
    assert 185 in result.terms
    expected, found = brute.Curve(X, y, result.terms, range(190), 1.0), result.goodness_of_fit()
    assert found.df == expected.rank
    assert found.statistic == pytest.approx(expected.statistic, rel=1e-9)


@pytest.mark.parametrize("rule", ["min", "1se"])
@pytest.mark.parametrize("rows", [40, 270])
def test_sums_over_many_folds(rows, rule):
    X, y = regression(4, rows, 3, coef=np.array([5, 0, -3]) / np.sqrt(rows))
    spec = {"procedure": "stepwise", "folds": list(range(rows)), "rule": rule}
    check_regions(X, y, spec, terms=1, points=6)


@pytest.mark.parametrize(("rule", "repeats"), [("min", 250), ("1se", 330)])
def test_penalties_that_take_several_rounds(rule, repeats):
    """A grid with near copies of each penalty selects as the plain one does."""
    X, y = regression(5, 150, 4, coef=(0.6, 0, -0.4))
    grid = np.geomspace(0.5, 0.005, 6)
    copies = np.outer(grid, 1 - 1e-12 * np.arange(repeats)).ravel()
    plain, long = (
        sel.infer(sel.Lasso(sel.CV(150, rule=rule), alphas=alphas), X, y, sigma=1.0)
        for alphas in (grid, copies)
    )
    assert_allclose(long.pvalue, plain.pvalue, rtol=1e-4)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f4", "f2", "i1", "u8", ">i4", "?"])
def test_narrow_types_give_the_answers_of_float64(dtype, order):
    X, y = regression(6, 300, 9)
    X = np.asarray(np.clip(25 * X + 30, 0, 127), dtype, order)
    for procedure, groups in (sel.Lasso(), None), (sel.Stepwise(), [0, 0, *range(1, 8)]):
        narrow, wide = (sel.infer(procedure, x, y, groups=groups) for x in (X, X.astype(float)))
        assert_array_equal(narrow.pvalue, wide.pvalue)
        assert_array_equal(narrow.selection.predict(X), wide.selection.predict(X))


def test_a_narrow_type_is_converted_with_no_second_copy():
    X, y = regression(7, 20_000, 64)
    narrow = X.astype(np.float32)
    tracemalloc.start()
    try:
        sel.select(sel.Stepwise(2), narrow, y)
        assert tracemalloc.get_traced_memory()[1] < 1.3 * X.nbytes
    finally:
        tracemalloc.stop()
    narrow[7, 3] = np.nan
    with pytest.raises(ValueError, match=r"column 3 \(1, first in row 7\)"):
        sel.select(sel.Stepwise(2), narrow, y)
