"""Valid p-values and intervals after stepwise, LAR or lasso selection and its cross-validation."""

from importlib.util import find_spec as _find_spec

if _find_spec("selective._core") is None:
    raise ImportError(
        f"selective was imported from its source folder, {__path__[0]}, which has no compiled core "
        "and hides the installed package. Run Python from another directory or with -P, run "
        "`pytest` rather than `python -m pytest`, or make an editable install."
    )

from importlib.metadata import version as _version

from selective import distributions, geometry
from selective._folds import CV
from selective._followup import Contrast, Contrasts, JointTest
from selective._inference import Inference
from selective._many import ManyInferences, infer_many
from selective._permutation import PermutationTest, permutation_test
from selective._procedures import LAR, Lasso, Stepwise
from selective._selection import Selection
from selective._sequential import Sequential, sequential
from selective._simulate import simulate
from selective._simulation import Simulation
from selective._verbs import infer, select, split

__version__ = _version("selective-inference")

__all__ = [
    "CV",
    "LAR",
    "Contrast",
    "Contrasts",
    "Inference",
    "JointTest",
    "Lasso",
    "ManyInferences",
    "PermutationTest",
    "Selection",
    "Sequential",
    "Simulation",
    "Stepwise",
    "distributions",
    "geometry",
    "infer",
    "infer_many",
    "permutation_test",
    "select",
    "sequential",
    "simulate",
    "split",
]
