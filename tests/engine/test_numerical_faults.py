"""Ties, knots, ill-conditioning and few residual degrees of freedom."""

import itertools

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import selective as sel
from selective._engine.analysis import randomization_noise

import fuzz
from problems import regression


@pytest.mark.parametrize("options", [{}, {"target": "selected"}, {"sigma": "full"}], ids=str)
def test_tied_scores_give_no_tight_interval_far_from_the_truth(options):
    cube, rng = np.array(list(itertools.product([-1.0, 1.0], repeat=4))), np.random.default_rng(0)
    Y = np.round((cube @ [5, 5, 0, 1])[:, None] + rng.normal(size=(16, 2000)))
    many = sel.infer_many(sel.Stepwise(1), cube, Y, level=0.95, **options)
    assert np.mean((many.lower <= 5) & (many.upper >= 5)) > 0.94
    assert many.upper.min() > 4


def test_a_tie_at_the_end_of_one_piece_of_several_is_a_tie():
    X = np.kron(np.ones((3, 1)), [[1, 1], [1, -1], [-1, 1], [-1, -1]])
    y = 5 * X.sum(axis=1) + np.repeat([0.3, -0.1, 0.5], 4)
    result = sel.infer(sel.Stepwise(1), X, y, sigma=1, target="selected")
    assert result.conf_int().tolist() == [[-np.inf, np.inf]]
    assert "A tie" in result.notes[0]


@pytest.mark.parametrize("gap", [1e-10, 1e-8, 1e-6])
def test_the_small_tail_next_to_a_knot(gap):
    X, y = regression(0, 60, 1, coef=(1,))
    column = (X - X.mean()) / X.std()
    t = abs(column[:, 0] @ y) / np.sqrt(60)
    edge = t * (1 - gap)
    result = sel.infer(sel.Lasso(edge / np.sqrt(60)), column, y, sigma=1.0, condition="path")
    with mp.workdps(40):
        expected = float(1 - mp.ncdf(-mp.mpf(t)) / mp.ncdf(-mp.mpf(edge)))
    assert -np.expm1(result.log_pvalue[0]) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("options", [{}, {"target": "selected"}, {"sigma": 0.01}], ids=str)
def test_ill_conditioned_kept_terms_are_refused_by_name(options):
    x = np.linspace(-9, -3, 80)
    y = np.cos(3 * x) + 0.01 * np.random.default_rng(0).normal(size=80)
    with pytest.raises(ValueError, match=r"0, 1, .*too nearly collinear"):
        sel.infer(sel.Stepwise(0), x[:, None] ** np.arange(1, 11), y, keep=range(10), **options)
    centred = (x[:, None] + 6) ** np.arange(1, 11)
    assert sel.infer(sel.Stepwise(0), centred, y, keep=range(10), **options).pvalue[-1] < 0.001


def test_randomization_with_an_estimated_scale_against_quadrature():
    X, y = regression(1, 14, 7, coef=(1.5,))
    result = sel.infer(sel.Stepwise(1), X, y, sigma="full", target="selected", randomize=0.2, rng=3)
    region, t = result.region(result.terms[0]), result.statistic[0]
    assert randomization_noise(3, range(1), 14).any() and t > 0

    def density(x):
        held = sum(mp.ncdf(2 * (hi - x)) - mp.ncdf(2 * (lo - x)) for lo, hi in region.tolist())
        return (1 + x**2 / 6) ** -3.5 * held

    knots = sorted({-mp.inf, *np.arange(-20, 21), t, mp.inf})
    tail = mp.quad(density, [x for x in knots if x >= t]) / mp.quad(density, knots)
    assert result.pvalue[0] == pytest.approx(max(float(2 * tail), result.naive_pvalue[0]), rel=2e-4)


def assert_at_most_six_percent(pvalues):
    """On 4,000 tests or more the standard error is under 0.35%."""
    assert len(pvalues) >= 4000
    assert np.mean(np.asarray(pvalues) < 0.05) <= 0.06


@pytest.mark.parametrize("randomize", [0, 0.2])
@pytest.mark.parametrize("target", ["selected", "full"])
@pytest.mark.parametrize("dfd", [2, 4])
@pytest.mark.parametrize(
    "procedure", [sel.Stepwise(2), sel.Stepwise("aic", direction="backward")], ids=str
)
def test_few_residual_degrees_of_freedom(procedure, dfd, target, randomize):
    rng = np.random.default_rng(dfd)
    X, Y = rng.normal(size=(5 + dfd, 4)), rng.normal(size=(5 + dfd, 4000))
    many = sel.infer_many(procedure, X, Y, target=target, randomize=randomize, rng=0)
    assert_at_most_six_percent(many.pvalue)


@pytest.mark.parametrize("dfd", [2, 4])
def test_the_spacing_test_with_sigma_unknown(dfd):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(21 + dfd, 20)), rng.normal(size=(4000, 21 + dfd))
    first = [sel.sequential(sel.LAR(1), X, y, test="spacing").pvalue[0] for y in Y]
    assert_at_most_six_percent(first)
    assert stats.kstest(first, "uniform", alternative="greater").pvalue > 1e-4


@pytest.mark.parametrize("seed", [3047, 13991])
def test_an_elastic_net_whose_ridge_dwarfs_the_columns(seed):
    assert fuzz.check(seed) == "answered"


def test_a_grid_that_is_lost_in_rounding_in_the_folds_is_refused():
    X, y = regression(111, 21, 380, coef=(3, 2, -2), correlation=0)
    for eps in (1e-10, 1e-14, 1e-30):
        with pytest.raises(ValueError, match="larger alpha or eps"):
            sel.infer(sel.Lasso(sel.CV(3), alphas=8, eps=eps), X, y, sigma=1.0)
    assert sel.infer(sel.Lasso(sel.CV(3), alphas=8, eps=1e-7), X, y, sigma=1.0).terms
    assert sel.infer(sel.Lasso(sel.CV(3), alphas=8, eps=1e-14), X[:, :5], y, sigma=1.0).terms
