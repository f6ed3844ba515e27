"""scikit-learn's lasso estimators, read as procedures."""

import dataclasses
import reprlib
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from selective._checks import flag, listed
from selective._folds import CV
from selective._procedures import LAR, Lasso, Procedure, Stepwise
from selective._selection import Selection

_ACCEPTED = (
    "Stepwise, LAR or Lasso, or a scikit-learn Lasso, ElasticNet, LassoCV or ElasticNetCV, "
    "alone or after a StandardScaler"
)


class Request(NamedTuple):
    procedure: Procedure
    intercept: bool
    fitted: Any = None  # the scikit-learn model, if it came fitted

    def compared(self, selection: Selection) -> Selection:
        """Add a note if the fitted model's support is not the exact solution's."""
        if self.fitted is None:
            return selection
        coef, layout = np.ravel(self.fitted.coef_), selection._layout
        if layout.recipe is not None or len(coef) != len(layout.terms):
            note = "The fitted model's support differs: it was fitted on other columns than X's."
        else:
            theirs, ours = set(np.flatnonzero(coef).tolist()), set(selection._positions)
            if theirs == ours:
                return selection
            only = [
                listed(repr(layout.terms[j]) for j in sorted(s)) or "none"
                for s in (theirs - ours, ours - theirs)
            ]
            note = (
                "The fitted model's support differs from the exact solution's, which is the one "
                f"tested. Only in the fitted model: {only[0]}. Only in the exact solution: "
                f"{only[1]}. On the same data and without randomization, a smaller tol brings "
                "scikit-learn to the exact one."
            )
        return dataclasses.replace(selection, notes=(*selection.notes, note))


def _cross_validation(model: Any) -> CV:
    from sklearn.model_selection import KFold

    cv = 5 if model.cv is None else model.cv
    if isinstance(cv, Integral):
        return CV(KFold(cv))
    repeatable = not getattr(cv, "shuffle", False) or isinstance(
        getattr(cv, "random_state", 0), Integral
    )
    if hasattr(model, "coef_") and not repeatable:
        raise ValueError(
            f"cv={cv!r} shuffles without an integer random_state, so the fitted model's folds cannot be reproduced"
        )
    if iter(cv) is cv if hasattr(cv, "__iter__") else False:
        raise ValueError("cv is an iterator, which can be read only once: pass list(cv)")
    return CV(cv)


def _from_model(model: Any, standardize: bool) -> Lasso:
    if model.positive:
        raise ValueError("positive=True cannot be reproduced: coefficients here take either sign")
    l1_ratio = np.ravel(getattr(model, "l1_ratio", 1.0))
    if len(l1_ratio) != 1:
        raise ValueError(
            f"l1_ratio={model.l1_ratio!r} cannot be reproduced: CV here chooses alpha alone"
        )
    shared: dict[str, Any] = {"l1_ratio": l1_ratio[0], "standardize": standardize}
    if not hasattr(model, "cv"):
        return Lasso(model.alpha, **shared)
    # Before scikit-learn 1.9 the grid's size had a parameter of its own.
    alphas, size = model.alphas, getattr(model, "n_alphas", None)
    if alphas is None or isinstance(alphas, str):
        alphas = size if isinstance(size, Integral) else 100
    return Lasso(_cross_validation(model), alphas=alphas, eps=model.eps, **shared)


def _from_estimator(estimator: Any, intercept: bool) -> Request:
    from sklearn import linear_model
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler

    steps = (
        [step for _, step in estimator.steps] if isinstance(estimator, Pipeline) else [estimator]
    )
    *scalers, model = (step for step in steps if step not in (None, "passthrough"))
    models = (
        linear_model.Lasso,
        linear_model.ElasticNet,
        linear_model.LassoCV,
        linear_model.ElasticNetCV,
    )
    for step in (*scalers, model):
        if type(step) not in (models if step is model else (StandardScaler,)):
            raise TypeError(
                f"procedure must be {_ACCEPTED}: {type(step).__name__} cannot be reproduced"
            )
    if model.fit_intercept and not intercept:
        raise ValueError("intercept=False contradicts the estimator's fit_intercept=True")
    if not model.fit_intercept and any(scaler.with_mean for scaler in scalers):
        raise ValueError(
            "fit_intercept=False after with_mean=True, which centres X but not y, cannot be reproduced"
        )
    procedure = _from_model(model, any(scaler.with_std for scaler in scalers))
    return Request(procedure, bool(model.fit_intercept), model if hasattr(model, "coef_") else None)


def read_procedure(procedure: Any, intercept: bool) -> Request:
    if isinstance(procedure, Stepwise | LAR | Lasso):
        return Request(procedure, intercept)
    if isinstance(procedure, type) or not hasattr(procedure, "get_params"):
        raise TypeError(
            f"procedure must be an instance of {_ACCEPTED}, got {reprlib.repr(procedure)}"
        )
    return _from_estimator(procedure, flag("intercept", intercept))
