"""Selective tests under a selection event that you supply.

The event is a set of constraints y'Qy + a'y + b >= 0 on the response. Along a line or a circle
each is a polynomial in one parameter, so the event cuts out a union of intervals, and the usual
chi or F statistic is truncated to it (Loftus and Taylor 2015; Loftus 2015).
"""

from selective.geometry._constraints import Affine, Quadratic
from selective.geometry._cv import cv_quadratic
from selective.geometry._truncation import TruncatedTest, chi_test, f_test, intersect

__all__ = [
    "Affine",
    "Quadratic",
    "TruncatedTest",
    "chi_test",
    "cv_quadratic",
    "f_test",
    "intersect",
]
