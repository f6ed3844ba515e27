"""Time si4pipeline with its defaults: no intercept, no scaling, two-sided, no intervals."""

from functools import partial

import driver
import numpy as np
import si4pipeline as si


def analyse(method, size, X, y):
    """Select and test. A list of sizes is tuned by 5-fold CV, on folds that the peer draws."""
    manager = si.construct_pipelines(method(*si.initialize_dataset(), size))
    folds = None
    if isinstance(size, list):
        manager.tune(X, y, num_folds=5)
        folds = np.empty(len(y), dtype=int)
        for label, rows in enumerate(manager.cross_validation_masks):
            folds[rows] = label
    terms, pvalues = manager.inference(X, y, sigma=1.0)
    return {"terms": terms, "pvalues": pvalues, "folds": folds}


WORKLOADS = {
    "stepwise": partial(analyse, si.stepwise_feature_selection, 8),
    "stepwise_cv": partial(analyse, si.stepwise_feature_selection, list(range(1, 9))),
    "lasso": partial(analyse, si.lasso, 0.25),
    "lasso_cv": partial(analyse, si.lasso, [0.5, 0.4, 0.3, 0.25, 0.2]),
}

if __name__ == "__main__":
    driver.main("si4pipeline", WORKLOADS)
