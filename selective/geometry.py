"""Selective tests under a selection event that you supply.

The event is a set of constraints y'Qy + a'y + b >= 0 on the response. Along a line or a circle
each is a polynomial in one parameter, so the event cuts out a union of intervals, and the usual
chi or F statistic is truncated to it (Loftus and Taylor 2015; Loftus 2015).
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from selective._checks import positive, real_array
from selective._numerics import feasible
from selective.distributions import truncated_chi, truncated_f

__all__ = [
    "Affine",
    "Quadratic",
    "TruncatedTest",
    "chi_test",
    "cv_quadratic",
    "f_test",
    "intersect",
]

_Array = NDArray[np.float64]

# An inner product below this share of its factors' norms is rounding error.
_NOISE = 16 * math.ulp(1.0)
# The response may miss a constraint by this share of the constraint's terms.
_SLACK = 1e-9
# Singular values of unit columns below this share of the largest add no rank.
_RANK = 1e-10

# The basis of a curve as polynomials in its parameter, a row each, in ascending powers. The line
# is (1, t). The circle is (1, sin, cos) times 1 + s^2, where s is the tangent of half the angle.
_LINE = np.eye(2)
_CIRCLE = np.array([[1.0, 0.0, 1.0], [0.0, 2.0, 0.0], [1.0, 0.0, -1.0]])


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The constraint y'Qy + a'y + b >= 0.

    Parameters
    ----------
    Q : array_like of shape (n, n), optional
        The quadratic part. Only its symmetric part matters.
    a : array_like of shape (n,), optional
        The linear part.
    b : float, default 0
        The constant.
    factors : array_like of shape (n, k), optional
        In place of `Q`, its low-rank form ``factors @ diag(weights) @ factors.T``, which is
        never multiplied out.
    weights : array_like of shape (k,), optional
        One weight of either sign for each column of `factors`. The default is ones.

    Examples
    --------
    The first of three responses is at least as large in size as the second:

    >>> from selective.geometry import Quadratic, intersect
    >>> larger = Quadratic(factors=[[1, 0], [0, 1], [0, 0]], weights=[1, -1])
    >>> intersect(larger, origin=[0, 2, 5], direction=[1, 0, 0]).round(6).tolist()
    [[-inf, -2.0], [2.0, inf]]
    """

    Q: ArrayLike | None = None
    a: ArrayLike | None = None
    b: float = 0.0
    _: KW_ONLY
    factors: ArrayLike | None = None
    weights: ArrayLike | None = None

    def __post_init__(self) -> None:
        if self.Q is not None and self.factors is not None:
            raise ValueError("give Q or factors, not both")
        if self.factors is None and self.weights is not None:
            raise ValueError("weights needs factors, got factors=None")
        object.__setattr__(self, "b", float(real_array("b", self.b, 0).item()))
        n = None
        if self.Q is not None:
            n, width = _freeze(self, "Q", 2).shape
            if n != width:
                raise ValueError(f"Q must be square, got shape {(n, width)}")
        elif self.factors is not None:
            n, width = _freeze(self, "factors", 2).shape
            if self.weights is None:
                object.__setattr__(self, "weights", np.ones(width))
            _check_length("weights", _freeze(self, "weights", 1), width, "column of factors")
        if self.a is not None:
            a = _freeze(self, "a", 1)
            if n is not None:
                _check_length("a", a, n, "row of Q" if self.factors is None else "row of factors")
        elif n is None:
            raise ValueError("a constraint needs at least one of Q, factors and a")

    def _size(self) -> int:
        parts = (self.Q, self.factors, self.a)
        return next(len(np.asarray(part)) for part in parts if part is not None)

    def _restrict(self, frame: _Array) -> tuple[_Array, _Array, _Array]:
        """Return Q, a and b for the coordinates w of y = frame @ w, each in a stack of one."""
        k = frame.shape[1]
        Q, a = np.zeros((k, k)), np.zeros((1, k))
        if self.Q is not None:
            Q = _inner(_inner(np.asarray(self.Q), frame).T, frame)
        elif self.factors is not None:
            scores = _inner(np.asarray(self.factors).T, frame)
            weighted = np.asarray(self.weights) * scores.T
            Q = _denoise(weighted @ scores, np.abs(weighted) @ np.abs(scores))
        if self.a is not None:
            a = _inner(np.asarray(self.a)[None], frame)
        return Q[None], a, np.array([self.b])


@dataclass(frozen=True, eq=False)
class Affine:
    """The constraints A y <= b, one for each row.

    Parameters
    ----------
    A : array_like of shape (k, n)
        The left-hand sides.
    b : array_like of shape (k,)
        The upper bounds.

    Examples
    --------
    >>> from selective.geometry import Affine, intersect
    >>> box = Affine([[1, 0], [0, -1]], [3, 1])
    >>> intersect(box, origin=[0, 0], direction=[1, 1]).round(6).tolist()
    [[-1.0, 3.0]]
    """

    A: ArrayLike
    b: ArrayLike

    def __post_init__(self) -> None:
        _check_length("b", _freeze(self, "b", 1), len(_freeze(self, "A", 2)), "row of A")

    def _size(self) -> int:
        return int(np.shape(self.A)[1])

    def _restrict(self, frame: _Array) -> tuple[_Array, _Array, _Array]:
        """Return the stacks of Q, a and b for the coordinates w of y = frame @ w."""
        a = -_inner(np.asarray(self.A), frame)
        return np.zeros((*a.shape, frame.shape[1])), a, np.asarray(self.b)


_Constraints = Quadratic | Affine | Iterable[Quadratic | Affine]


@dataclass(frozen=True, eq=False)
class TruncatedTest:
    """The result of `chi_test` or `f_test`.

    Attributes
    ----------
    statistic : float
        The observed chi (not its square) or F.
    df : int or tuple of int
        The degrees of freedom: for F, those of the numerator and the denominator.
    region : ndarray of shape (k, 2)
        The values of the statistic at which the constraints hold.
    pvalue : float
        The upper tail of the distribution truncated to `region`.
    log_pvalue : float
        Its logarithm, which stays accurate where `pvalue` underflows.
    """

    statistic: float
    df: int | tuple[int, int]
    region: _Array
    pvalue: float
    log_pvalue: float


def intersect(constraints: _Constraints, origin: ArrayLike, direction: ArrayLike) -> _Array:
    """Find the t at which ``origin + t * direction`` meets every constraint.

    Parameters
    ----------
    constraints : Quadratic, Affine or an iterable of them
        The event.
    origin, direction : array_like of shape (n,)
        The line. `origin` need not meet the constraints, and `direction` is not normalized.

    Returns
    -------
    ndarray of shape (k, 2)
        Sorted, disjoint intervals, whose ends may be infinite. k is 0 if the line misses the event.

    Examples
    --------
    A line through the ring between radii 1 and 2:

    >>> import numpy as np
    >>> from selective.geometry import Quadratic, intersect
    >>> ring = [Quadratic(np.eye(2), b=-1), Quadratic(-np.eye(2), b=4)]
    >>> intersect(ring, origin=[0, 0], direction=[1, 0]).round(6).tolist()
    [[-2.0, -1.0], [1.0, 2.0]]
    """
    start, step = real_array("origin", origin, 1), real_array("direction", direction, 1)
    _check_length("direction", step, len(start), "entry of origin")
    if not step.any():
        raise ValueError("direction must not be zero")
    forms = _forms(_as_list(constraints, len(start), "origin"), start, step)
    return _solve(forms, _LINE, -math.inf, math.inf)


def chi_test(
    y: ArrayLike, basis: ArrayLike, constraints: _Constraints, sigma: float
) -> TruncatedTest:
    """Test that P mu = 0 given the constraints, where y ~ N(mu, sigma^2 I) and sigma is known.

    The statistic is ``|Py| / sigma``. The test conditions on y - Py and on the direction of Py,
    which for a single column is its sign.

    Parameters
    ----------
    y : array_like of shape (n,)
        The response. It must meet the constraints.
    basis : array_like of shape (n, k) or (n,)
        Columns that span the range of the projection P. They need not be orthonormal or
        independent. To test a term of a regression, pass its residual on the other terms.
    constraints : Quadratic, Affine or an iterable of them
        The selection event. `basis` must be the same for every y in it.
    sigma : float
        The standard deviation of the noise.

    Returns
    -------
    TruncatedTest
        The truncated chi test.

    Examples
    --------
    A z-score of 2.2 is unremarkable if it was reported only because it exceeded 2 in size:

    >>> from selective.geometry import Quadratic, chi_test
    >>> test = chi_test([2.2], [1], Quadratic([[1]], b=-4), sigma=1)
    >>> round(test.pvalue, 3), test.region.round(6).tolist()
    (0.611, [[2.0, inf]])
    """
    sigma = positive("sigma", sigma)
    response, span, event = _problem(y, basis, constraints)
    length, u = _projection(response, span)
    forms = _forms(event, response - length * u, sigma * u)
    region = _with_mass(_solve(_varying(forms), _LINE, 0.0, math.inf))
    statistic, df = length / sigma, span.shape[1]
    log_pvalue = float(truncated_chi(df, region).logsf(statistic))
    return TruncatedTest(statistic, df, region, math.exp(log_pvalue), log_pvalue)


def f_test(
    y: ArrayLike, basis: ArrayLike, constraints: _Constraints, *, model: ArrayLike | None
) -> TruncatedTest:
    """Test that P mu = 0 given the constraints, where y ~ N(mu, sigma^2 I) and sigma is unknown.

    With e the residual of y on `basis` and `model`, the statistic is the ratio of the mean
    squares of Py and e. The test conditions on their directions, on the sum of their squared
    lengths and on y - Py - e, so y moves on a quarter circle.

    Parameters
    ----------
    y : array_like of shape (n,)
        The response. It must meet the constraints.
    basis : array_like of shape (n, k) or (n,)
        Columns that span the range of the projection P. They need not be orthonormal or
        independent. To test a term of a regression, pass its residual on the other terms.
    constraints : Quadratic, Affine or an iterable of them
        The selection event. `basis` and `model` must be the same for every y in it.
    model : array_like of shape (n, m) or (n,), or None
        The model's other columns, with a column of ones if it has an intercept. They may overlap
        `basis`. The test is exact if mu lies in the span of the two.

    Returns
    -------
    TruncatedTest
        The truncated F test.

    Examples
    --------
    A slope that was tested only because the last response exceeded the first by 2:

    >>> import numpy as np
    >>> from selective.geometry import Affine, f_test
    >>> x, y = [-2, -1, 0, 1, 2], [0.1, 1.2, 0.8, 2.3, 2.6]
    >>> round(f_test(y, x, [], model=np.ones(5)).pvalue, 3)
    0.024
    >>> rose = Affine([[1, 0, 0, 0, -1]], [-2])
    >>> round(f_test(y, x, rose, model=np.ones(5)).pvalue, 3)
    0.138
    """
    response, span, event = _problem(y, basis, constraints)
    n, dfn = span.shape
    fitted = span if model is None else _span(np.hstack([span, _columns("model", model, n)]))
    dfd = n - fitted.shape[1]
    if dfd == 0:
        raise ValueError(f"basis and model must leave a residual, got rank {n} on {n} rows")
    e = response - fitted @ (fitted.T @ response)
    e -= fitted @ (fitted.T @ e)  # One pass leaves an error in proportion to |y|, not |e|.
    spread = float(np.linalg.norm(e))
    if spread <= _NOISE * np.linalg.norm(response):
        raise ValueError("y must have a residual, but basis and model fit it exactly")
    length, u = _projection(response, span)
    radius = math.hypot(length, spread)
    forms = _forms(event, response - length * u - e, radius * u, radius / spread * e)
    region = _with_mass(dfd / dfn * _tangents(_varying(forms)) ** 2)
    statistic = dfd / dfn * (length / spread) ** 2
    log_pvalue = float(truncated_f(dfn, dfd, region).logsf(statistic))
    return TruncatedTest(statistic, (dfn, dfd), region, math.exp(log_pvalue), log_pvalue)


def cv_quadratic(
    X: ArrayLike,
    folds: ArrayLike,
    models: Iterable[ArrayLike] | Mapping[Any, ArrayLike],
    intercept: bool = True,
) -> _Array:
    """Build the matrix Q for which y'Qy is the cross-validated residual sum of squares.

    This is the block matrix of Loftus (2015), with the identity in its diagonal blocks and the
    rows in their own order. The event that one list of models beats another is then
    ``Quadratic(Q_other - Q_chosen)``.

    Parameters
    ----------
    X : array_like of shape (n, p)
        The predictors.
    folds : array_like of shape (n,)
        For each row, the label of the fold that holds it out.
    models : iterable or mapping of array_like of int
        For each fold, the positions of the columns to fit by least squares on the other rows.
        Give them in the sorted order of the labels, or as a mapping from label.
    intercept : bool, default True
        Whether each fit has its own intercept.

    Returns
    -------
    ndarray of shape (n, n)
        A symmetric, positive semidefinite matrix.

    Notes
    -----
    The form sums over rows. `selective.CV` averages the folds' mean squared errors, which is
    y'Qy / n where the folds are of equal size. Columns that are dependent on the training rows
    get the fit of least norm after scaling to unit length.

    Examples
    --------
    Each half predicted by the other half's mean:

    >>> import numpy as np
    >>> from selective.geometry import cv_quadratic
    >>> X, y = np.arange(4.0)[:, None], np.array([1.0, 3.0, 4.0, 6.0])
    >>> Q = cv_quadratic(X, folds=[0, 0, 1, 1], models=[[], []])
    >>> float(y @ Q @ y)
    40.0
    """
    design = real_array("X", X, 2)
    n, p = design.shape
    labels, fold_of = _fold_labels(folds, n)
    if not isinstance(intercept, bool | np.bool_):
        raise TypeError(f"intercept must be True or False, got {intercept!r}")
    errors = np.eye(n)  # Maps y to the held-out errors.
    for fold, columns in enumerate(_fold_models(models, labels, p)):
        test = fold_of == fold
        chosen = design[:, columns]
        before = np.linalg.norm(chosen[~test], axis=0)
        if intercept:
            chosen = chosen - chosen[~test].mean(axis=0)
        norms = np.linalg.norm(chosen[~test], axis=0)
        varies = norms > n * _NOISE * before
        chosen = chosen[:, varies] / norms[varies]
        hat = chosen[test] @ np.linalg.pinv(chosen[~test], rcond=_RANK)
        if intercept:
            hat += 1 / hat.shape[1] - hat.mean(axis=1, keepdims=True)
        errors[np.ix_(test, ~test)] = -hat
    return errors.T @ errors


def _denoise(values: _Array, scale: _Array) -> _Array:
    """Zero what is only rounding error, whose sign would otherwise cut the curve."""
    return np.where(np.abs(values) <= _NOISE * scale, 0.0, values)


def _inner(left: _Array, right: _Array) -> _Array:
    norms = np.outer(np.linalg.norm(left, axis=1), np.linalg.norm(right, axis=0))
    return _denoise(left @ right, norms)


def _forms(event: list[Quadratic | Affine], origin: _Array, *axes: _Array) -> _Array:
    """Return each constraint as a form w'Hw in w = (1, t), where y = origin + axes @ t."""
    frame = np.column_stack([origin, *axes])
    forms = [np.empty((0, frame.shape[1], frame.shape[1]))]
    for constraint in event:
        Q, a, b = constraint._restrict(frame)
        form, scale = Q.copy(), np.abs(Q)
        form[:, 0] += a
        form[:, 0, 0] += b
        scale[:, 0] += np.abs(a)
        forms.append(_denoise(form, scale))
    return np.concatenate(forms)


def _varying(forms: _Array) -> _Array:
    """Drop the constants: y meets them, though rounding can make a tight one negative."""
    return forms[forms[:, 1:].any(axis=(1, 2)) | forms[:, :, 1:].any(axis=(1, 2))]


def _solve(forms: _Array, curve: _Array, lo: float, hi: float) -> _Array:
    products = np.array([[np.convolve(f, g) for g in curve] for f in curve])
    coefficients = np.ascontiguousarray(np.tensordot(forms, products, 2))
    if not np.isfinite(coefficients).all():
        raise ValueError("constraints overflow along the curve: rescale them or the response")
    return feasible(coefficients, lo, hi) if len(forms) else np.array([[lo, hi]])


def _tangents(forms: _Array) -> _Array:
    """Return the intervals of tan(phi), 0 <= phi <= pi / 2, where forms in (1, sin, cos) hold."""
    seam = math.tan(math.pi / 8)

    def half(curve: _Array) -> _Array:
        s = _solve(forms, curve, 0.0, seam)
        return np.where(s == seam, 1.0, np.minimum(2 * s / (1 - s**2), 1.0))

    # Measure each half from its own end, so that a large F keeps its relative precision.
    lower, cotangents = half(_CIRCLE), half(_CIRCLE[[0, 2, 1]])
    with np.errstate(divide="ignore"):
        upper = 1 / np.abs(cotangents[::-1, ::-1])
    if len(lower) and len(upper) and lower[-1, 1] == upper[0, 0]:
        upper[0, 0], lower = lower[-1, 0], lower[:-1]
    return np.vstack([lower, upper])


def _with_mass(region: _Array) -> _Array:
    region = region[region[:, 0] < region[:, 1]]
    if not len(region):
        raise ValueError("constraints must leave y room to move, but they fix the statistic")
    region.flags.writeable = False
    return region


def _span(columns: _Array) -> _Array:
    """Return an orthonormal basis, of a rank that does not depend on the columns' units."""
    columns = columns[:, columns.any(axis=0)]
    if not columns.size:
        return columns
    U, singular, _ = np.linalg.svd(columns / np.linalg.norm(columns, axis=0), full_matrices=False)
    return np.asarray(U[:, singular > _RANK * singular[0]], dtype=np.float64)


def _projection(y: _Array, span: _Array) -> tuple[float, _Array]:
    """Return the length and the direction of Py. Any direction serves if the length is zero."""
    scores = span.T @ y
    length = float(np.linalg.norm(scores))
    return length, span @ (scores / length) if length else span[:, 0]


def _problem(
    y: ArrayLike, basis: ArrayLike, constraints: _Constraints
) -> tuple[_Array, _Array, list[Quadratic | Affine]]:
    """Validate what the two tests share."""
    response = real_array("y", y, 1)
    span = _span(_columns("basis", basis, len(response)))
    if not span.size:
        raise ValueError("basis must have a column that is not zero")
    event = _as_list(constraints, len(response), "y")
    for i, constraint in enumerate(event):
        terms = np.column_stack([part.ravel() for part in constraint._restrict(response[:, None])])
        values = terms.sum(axis=1)
        for row in np.flatnonzero(values < -_SLACK * np.abs(terms).sum(axis=1)):
            where = f"row {row} of " if isinstance(constraint, Affine) else ""
            raise ValueError(
                f"y must meet the constraints, but it violates {where}constraints[{i}] "
                f"by {-values[row]:.3g}"
            )
    return response, span, event


def _as_list(constraints: _Constraints, n: int, vector: str) -> list[Quadratic | Affine]:
    event = list(constraints) if isinstance(constraints, Iterable) else [constraints]
    for i, constraint in enumerate(event):
        if not isinstance(constraint, Quadratic | Affine):
            kind = type(constraint).__name__
            raise TypeError(f"constraints[{i}] must be a Quadratic or an Affine, got {kind}")
        if constraint._size() != n:
            raise ValueError(
                f"constraints[{i}] must act on the {n} entries of {vector}, "
                f"got one for {constraint._size()}"
            )
    return event


def _freeze(constraint: Quadratic | Affine, name: str, ndim: int) -> _Array:
    """Replace a field by a validated copy that no one can change."""
    array = real_array(name, getattr(constraint, name), ndim).copy()
    array.flags.writeable = False
    object.__setattr__(constraint, name, array)
    return array


def _check_length(name: str, array: NDArray[Any], length: int, per: str) -> None:
    if len(array) != length:
        unit = "entry" if array.ndim == 1 else "row"
        raise ValueError(f"{name} must have one {unit} per {per} ({length}), got {len(array)}")


def _columns(name: str, value: ArrayLike, n: int) -> _Array:
    try:
        ndim = 1 if np.ndim(value) == 1 else 2
    except ValueError:  # Ragged: real_array reports it by name.
        ndim = 2
    array = real_array(name, value, ndim)
    _check_length(name, array, n, "entry of y")
    return array[:, None] if ndim == 1 else array


def _fold_labels(folds: ArrayLike, n: int) -> tuple[list[Any], NDArray[np.intp]]:
    """Return the sorted labels, and each row's position among them."""
    rows = np.asarray(folds)
    if rows.shape != (n,):
        raise ValueError(f"folds must have one label per row of X ({n}), got shape {rows.shape}")
    try:
        labels, fold_of = np.unique(rows, return_inverse=True)
    except TypeError as error:
        raise TypeError(f"folds must hold labels that can be sorted: {error}") from None
    if (labels != labels).any():
        raise ValueError("folds must have no missing label, got NaN")
    if len(labels) < 2:
        raise ValueError(f"folds must have at least 2 distinct labels, got {len(labels)}")
    return labels.tolist(), fold_of


def _fold_models(
    models: Iterable[ArrayLike] | Mapping[Any, ArrayLike], labels: list[Any], p: int
) -> list[NDArray[np.intp]]:
    if isinstance(models, Mapping):
        if set(models) != set(labels):
            raise ValueError(f"models must have the keys {labels}, got {list(models)}")
        models = [models[label] for label in labels]
    if not isinstance(models, Iterable):
        raise TypeError(f"models must hold a list of columns for each fold, got {models!r}")
    arrays = [np.asarray(model) for model in models]
    if len(arrays) != len(labels):
        raise ValueError(f"models must have one entry per fold ({len(labels)}), got {len(arrays)}")
    for label, model in zip(labels, arrays, strict=True):
        whole = model.ndim == 1 and (model.dtype.kind in "iu" or not model.size)
        if not whole or any(not 0 <= j < p for j in model):
            raise ValueError(
                f"models must list column positions from 0 to {p - 1}, "
                f"got {model.tolist()!r} for fold {label!r}"
            )
    return [model.astype(np.intp) for model in arrays]
