"""Cross-validated forward stepwise on scikit-learn's diabetes data, with valid p-values."""

from sklearn.datasets import load_diabetes

import selective as sel

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
print(sel.infer(sel.Stepwise(steps=sel.CV(5)), X, y))
