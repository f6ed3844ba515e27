"""One response: what was selected on it, and the questions asked afterwards."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from selective._data.layout import Variables
from selective._engine import _core
from selective._engine.options import Options, Question
from selective._engine.problem import Problem
from selective._util.checks import Flags, Floats, Integers
from selective._util.random import stream

REASONS = {
    "not finite": "y has missing or infinite values",
    "constant": "y is constant, so there is nothing to explain",
    "saturated": (
        "the model fits y with as many columns as the rows allow, and leaves no residual degrees "
        "of freedom. Select fewer terms, with fewer steps or a larger alpha, or give sigma"
    ),
    "exact fit": (
        "y is fitted exactly or all but: its noise, or sigma, is below 1e-6 of its spread, and "
        "rounding would decide the tests"
    ),
    "unstable": "X is too close to collinear for this selection to be computed: drop near-copies",
    "tiny penalty": (
        "a penalty is so small that the fit to y, or to a fold of it, leaves no residual degrees "
        "of freedom, and rounding would decide its terms. Use a larger alpha or eps, or leave out "
        "the smallest alphas"
    ),
}


def reason(status: int) -> str:
    return REASONS[_core.STATUSES[status]]


def failures_of(status: Integers, responses: range) -> dict[int, str]:
    return {responses[k]: reason(status[k]) for k in np.flatnonzero(status)}


def randomization_noise(seed: int, responses: range, rows: int) -> Floats:
    return np.array([stream(seed, "randomize", k).standard_normal(rows) for k in responses])


class explained:
    """Within it, the engine's refusal of the data becomes a ValueError that gives the reason."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, _core.Failure):
            raise ValueError(REASONS[error.args[0]]) from None


@dataclass(frozen=True, eq=False)
class Analysis:
    """It is immutable and holds no workspace, so it pickles, and any thread can ask it."""

    problem: Problem
    y: Floats
    observation: _core.Observation
    summary: np.void

    def fit(self, member: NDArray[np.uint8]) -> tuple[Floats, Flags]:
        """The standardized residual on the marked terms, and which columns add rank."""
        with explained():
            return self.problem.workspace().fit(self.observation, member)

    def selected(self) -> NDArray[np.uint8]:
        member = np.zeros_like(self.problem.kept)
        member[[term for term, _ in self.observation.picks]] = 1
        return member

    def with_design(self) -> "Analysis":
        """Whom to ask about X itself."""
        return self

    def estimating(self, options: Options, variables: Variables) -> tuple["Analysis", Flags]:
        """Whom to ask about the variables' coefficients, and the columns with no finite one."""
        return self, np.zeros(self.problem.columns, bool)

    def test(self, options: Options, variables: Variables) -> list[_core.Test]:
        """A test of each of the variables that was selected."""
        with explained():
            return self.problem.workspace().test(self.observation, options, variables)

    def query(
        self,
        options: Options,
        variables: Variables,
        weights: Floats | None = None,
        **numbers: float,
    ) -> list[_core.Test]:
        with explained():
            workspace = self.problem.workspace()
            return workspace.query(self.observation, options, variables, weights, **numbers)

    def ask(
        self,
        options: Options,
        variables: Variables,
        test: _core.Test,
        question: Question,
        level: float = 0.0,
    ) -> _core.Test:
        """A copy of the test with the answer. So no answer depends on what was asked before."""
        with explained():
            workspace = self.problem.workspace()
            return workspace.ask(self.observation, options, variables, test, question, level)


def observe(problem: Problem, y: Floats, options: Options, seed: int | None = None) -> Analysis:
    noise = None if seed is None else randomization_noise(seed, range(1), problem.rows)
    with explained():
        observation = problem.workspace().observe(options, y, noise)
    return Analysis(problem, y, observation, observation.summary)
