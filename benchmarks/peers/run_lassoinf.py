"""Time lassoinf, which always computes 95% intervals. It fits no lasso: scikit-learn does that."""

from functools import partial

import driver
import numpy as np
from lassoinf import LassoInference
from sklearn.linear_model import Lasso

ALPHA = 0.25


def analyse(noise, X, y):
    """Select on y plus noise of variance ``noise`` (the peer treats 0 as 0.001), and test on y."""
    n, p = X.shape
    X, y = X - X.mean(axis=0), y - y.mean()
    noisy = y + np.sqrt(noise) * np.random.default_rng(0).standard_normal(n)
    coef = Lasso(ALPHA, fit_intercept=False, tol=1e-10).fit(X, noisy).coef_
    gram = X.T @ X
    table = LassoInference(
        beta_hat=coef,
        G_hat=X.T @ (X @ coef - noisy),
        Q_hat=gram,
        D=np.full(p, n * ALPHA),  # its loss is RSS / 2, where scikit-learn's is RSS / (2 n)
        L=None,
        U=None,
        Z_full=X.T @ y,
        Sigma=gram,  # the covariance of X'y at sigma = 1
        scalar_noise=noise,
    ).summary_
    return {"terms": table.index.to_numpy(), "pvalues": table["p_value"].to_numpy()}


WORKLOADS = {"lasso": partial(analyse, 0.0), "lasso_randomized": partial(analyse, 0.25)}

if __name__ == "__main__":
    driver.main("lassoinf", WORKLOADS)
