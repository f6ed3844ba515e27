"""Time parametric-si: no intercept, no scaling, two-sided, and always with 95% intervals."""

from functools import partial

import driver
import parametric_si as si


def analyse(method, arguments, X, y):
    result = method(X, y, *arguments)
    return {"terms": [int(term) for term in result.A], "pvalues": list(map(float, result.p_values))}


WORKLOADS = {
    "stepwise": partial(analyse, si.parametric_sfs_si, [8]),
    "lar": partial(analyse, si.parametric_lars_si, [8]),
    "lasso": partial(analyse, si.parametric_lasso_si, [0.25]),
    "lasso_cv": partial(analyse, si.parametric_lasso_cv_si, [[0.5, 0.4, 0.3, 0.25, 0.2], 5]),
}

if __name__ == "__main__":
    driver.main("parametric-si", WORKLOADS)
