"""The procedures as users state them, and the plans that they become for one design."""

import dataclasses
import reprlib
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from numbers import Number
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from selective._checks import Floats, count, flag, fraction, one_of, positive, read_only, real_array
from selective._folds import CV, Origin, make_folds

MAX_STEPS = 5_000
MAX_ALPHAS = 2_000
MAX_BACKWARD_TERMS = 1_000
_DEFAULT_CV_STEPS = 30
_CRITERIA = ("aic", "bic", "ric")


class Shape(NamedTuple):
    """What a plan may depend on, none of which depends on y."""

    dimensions: int  # rows, less the intercept
    held_out: int  # rows in the largest fold
    columns: int
    kept_columns: int
    free_terms: int


class Plan(NamedTuple):
    """See sel_procedure in csrc/procedure.h."""

    method: str
    rule: str | None = None
    candidates: int = 1
    steps: int = 0
    max_rank: int = 0
    criterion: str | None = None
    direction: str = "forward"
    alphas: Floats | None = None
    relative: bool = False
    standardize: bool = True
    l1_ratio: float = 1.0


class _Procedure:
    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def __repr__(self: Any) -> str:
        size, *options = dataclasses.fields(self)
        parts = [f"{size.name}={getattr(self, size.name)!r}"]
        for field in options:
            if (value := getattr(self, field.name)) != field.default:
                parts.append(f"{field.name}={reprlib.repr(value)}")
        return f"{type(self).__name__}({', '.join(parts)})"


@dataclass(frozen=True, repr=False)
class _Path(_Procedure):
    """A procedure that takes steps."""

    steps: Any = dataclasses.field(default_factory=CV)
    _: KW_ONLY
    max_steps: int | None = None

    def __post_init__(self) -> None:
        if self.max_steps is not None:
            self._set("max_steps", count("max_steps", self.max_steps, 1, MAX_STEPS))
        if isinstance(self.steps, CV) or (
            isinstance(self, Stepwise) and isinstance(self.steps, str)
        ):
            return
        self._set("steps", count("steps", self.steps, 0, MAX_STEPS))
        if self.max_steps is not None and self.steps > self.max_steps:
            raise ValueError(f"steps={self.steps} is more than max_steps={self.max_steps}")

    @property
    def cv(self) -> CV | None:
        return self.steps if isinstance(self.steps, CV) else None

    def longest_path(self, shape: Shape) -> int:
        """`max_steps`, or its default, which stays well short of a saturated fit."""
        room = shape.dimensions - shape.held_out - shape.kept_columns
        if self.max_steps is not None:
            steps = min(self.max_steps, shape.free_terms)
            _require_room("max_steps", steps, room, shape)
            return steps
        if shape.free_terms and room < 1:
            raise ValueError("X has too few rows to train on, given the folds and the kept terms")
        fits = shape.columns - shape.kept_columns < room
        most = shape.free_terms if fits else max(room // 4, min(5, room - 1), 1)
        return min(most, shape.free_terms, _DEFAULT_CV_STEPS)

    def _plan(self, method: str, shape: Shape) -> Plan:
        if self.cv:
            steps = self.longest_path(shape)
            return Plan(method, self.cv.rule, steps, steps) if steps else Plan(method)
        if 0 < shape.free_terms < self.steps:
            raise ValueError(
                f"steps must be at most the number of terms to choose from, {shape.free_terms}, "
                f"got {self.steps}"
            )
        steps = min(self.steps, shape.free_terms)
        _require_room(
            "steps", steps, shape.dimensions - shape.kept_columns, shape._replace(held_out=0)
        )
        return Plan(method, steps=steps)


def _require_room(name: str, steps: int, room: int, shape: Shape) -> None:
    if steps > max(room, 0):
        rows = "rows of the smallest training fold" if shape.held_out else "rows"
        raise ValueError(f"{name} is {steps}, but the {rows} allow at most {max(room, 0)} steps")


@dataclass(frozen=True, repr=False)
class Stepwise(_Path):
    """Stepwise regression, as R's ``step()`` does it.

    A move adds or removes the term that gives the least ``n log(RSS) + k rank``.

    Parameters
    ----------
    steps : int, CV or {"aic", "bic", "ric"}, default CV()
        A number of forward steps, or the rule that decides it.
    max_steps : int, optional
        The largest size that CV tries, or the most moves that a criterion makes. CV's default
        is at most 30, and at most a quarter of the training rows where they cannot fit every
        column. Where all the rows cannot, a criterion by default stops at a rank of half of them.
    direction : {"forward", "backward", "both"}, default "forward"
        The last two need a criterion. "backward" starts from all terms, and "both" from none.

    Examples
    --------
    >>> import selective as sel
    >>> sel.Stepwise("bic", direction="both")
    Stepwise(steps='bic', direction='both')
    """

    _: KW_ONLY
    direction: str = "forward"

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("direction", self.direction, ("forward", "backward", "both"))
        if isinstance(self.steps, str):
            one_of("steps", self.steps, _CRITERIA)
        elif self.direction != "forward":
            raise ValueError(
                f"direction={self.direction!r} needs steps to be one of {_CRITERIA}, "
                f"got {self.steps!r}"
            )

    def plan(self, shape: Shape) -> Plan:
        if not isinstance(self.steps, str):
            return self._plan("stepwise", shape)
        saturable = shape.columns >= shape.dimensions
        if self.direction == "backward":
            count(
                "the number of terms for direction='backward'",
                shape.free_terms,
                0,
                MAX_BACKWARD_TERMS,
            )
            if saturable:
                raise ValueError(
                    f"direction='backward' starts from all {shape.columns} columns, and needs more "
                    "rows than that model has coefficients. Use 'forward' or 'both'."
                )
        max_rank = shape.dimensions - 1
        if saturable and self.max_steps is None:
            max_rank = min(max_rank, (shape.dimensions + shape.kept_columns) // 2)
        moves = self.max_steps or MAX_STEPS
        return Plan("stepwise", None, 1, moves, max_rank, self.steps, self.direction)


@dataclass(frozen=True, repr=False)
class LAR(_Path):
    """Least angle regression, without removals.

    Parameters
    ----------
    steps : int or CV, default CV()
        A number of steps, or the rule that decides it. CV scores each size by least squares on
        its terms.
    max_steps : int, optional
        The largest size that CV tries. The default is that of `Stepwise`.

    Examples
    --------
    >>> import selective as sel
    >>> sel.LAR(max_steps=10)
    LAR(steps=CV(5), max_steps=10)
    """

    def plan(self, shape: Shape) -> Plan:
        return self._plan("lar", shape)


@dataclass(frozen=True, repr=False)
class Lasso(_Procedure):
    """The lasso or the elastic net, with scikit-learn's objective, solved exactly.

    Parameters
    ----------
    alpha : float or CV, default CV()
        The penalty, or the rule that chooses it from `alphas`.
    alphas : int or array_like, default 100
        The penalties that CV tries, or the size of ``LassoCV``'s grid, which starts from the
        least penalty that selects nothing.
    eps : float, default 1e-3
        That grid's last penalty over its first.
    l1_ratio : float, default 1.0
        The L1 share of the penalty. Below 1 it is the elastic net.
    standardize : bool, default True
        Scale the columns, once on all rows, as ``StandardScaler`` does.

    Examples
    --------
    >>> import selective as sel
    >>> sel.Lasso(0.1, l1_ratio=0.5)
    Lasso(alpha=0.1, l1_ratio=0.5)
    """

    alpha: Any = dataclasses.field(default_factory=CV)
    _: KW_ONLY
    alphas: Any = 100
    eps: float = 1e-3
    l1_ratio: float = 1.0
    standardize: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.alpha, CV):
            self._set("alpha", positive("alpha", self.alpha))
        if isinstance(self.alphas, Number):
            self._set("alphas", count("alphas", self.alphas, 1, MAX_ALPHAS))
        else:
            values = np.unique(real_array("alphas", self.alphas, 1))
            count("the number of alphas", len(values), 1, MAX_ALPHAS)
            positive("alphas", values[0])
            self._set("alphas", tuple(values[::-1].tolist()))
        self._set("eps", fraction("eps", self.eps))
        self._set("l1_ratio", fraction("l1_ratio", self.l1_ratio, one=True))
        self._set("standardize", flag("standardize", self.standardize))

    @property
    def cv(self) -> CV | None:
        return self.alpha if isinstance(self.alpha, CV) else None

    def plan(self, shape: Shape) -> Plan:
        if self.cv and shape.dimensions - shape.held_out < 1:
            raise ValueError("folds leave too few rows to train on")
        relative = self.cv is not None and isinstance(self.alphas, int)
        alphas = (
            _grid(self.alphas, self.eps)
            if relative
            else np.array(self.alphas if self.cv else [self.alpha])
        )
        return Plan(
            "lasso",
            self.cv.rule if self.cv else None,
            len(alphas),
            alphas=alphas,
            relative=relative,
            standardize=self.standardize,
            l1_ratio=self.l1_ratio,
        )


@lru_cache(maxsize=4)
def _grid(size: int, eps: float) -> Floats:
    return read_only(np.geomspace(1.0, eps, size))


Procedure: TypeAlias = Stepwise | LAR | Lasso


def with_fixed_folds(procedure: Procedure, matrix: Floats, origin: Origin) -> Procedure:
    """The same procedure, with one draw of its splitter's folds in place of the splitter."""
    if not (procedure.cv and hasattr(procedure.cv.folds, "split")):
        return procedure
    cv = CV(make_folds(procedure.cv, matrix, origin).labels, rule=procedure.cv.rule)
    if isinstance(procedure, Lasso):
        return dataclasses.replace(procedure, alpha=cv)
    return dataclasses.replace(procedure, steps=cv)
