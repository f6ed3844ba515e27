"""Redraw the two simulations of Loftus's talk "Significance testing after cross-validation".

python examples/slides.py [FIGURE.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import selective as sel

METHODS = ["adjusted", "adjusted_path", "no_cv_path", "naive"]
SLIDES = [
    ("Forward stepwise, n = 100, p = 200", sel.Stepwise(sel.CV(5), max_steps=10), (100, 200)),
    ("LAR, n = 50, p = 100", sel.LAR(sel.CV(5), max_steps=10), (50, 100)),
]


def draw(n_runs=2000):
    figure, axes = plt.subplots(1, 2, figsize=(10, 4.4), sharey=True, layout="constrained")
    for ax, (title, procedure, shape) in zip(axes, SLIDES, strict=True):
        coef = np.zeros(shape[1])
        coef[:5] = 1
        runs = sel.simulate(
            procedure, shape, coef, n_runs=n_runs, methods=METHODS, intervals=False, rng=0
        )
        runs.plot(ax).set_title(title)
    return figure


if __name__ == "__main__":
    draw().savefig(sys.argv[1] if len(sys.argv) > 1 else "slides.png", dpi=100)
