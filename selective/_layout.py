"""How the user's columns become the design's columns and terms."""

import reprlib
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from selective._checks import Floats, Integers, listed, read_only
from selective._procedures import Lasso, Procedure, Stepwise
from selective._source import Levels, Source, read_source

MAX_LEVELS = 1_000


class Column(NamedTuple):
    """A design column: one of the user's, or the indicator of one of its levels."""

    source: int
    level: int | None = None


@dataclass(frozen=True, eq=False)
class Layout:
    sources: Sequence[Hashable]  # the names of the user's columns
    levels: dict[int, Levels]
    recipe: list[Column] | None  # None where the design's columns are the user's
    terms: Sequence[Hashable]
    term_start: Integers
    backend: str
    separate_dummies: bool = False

    def column(self, j: int) -> Column:
        return Column(j) if self.recipe is None else self.recipe[j]

    def column_name(self, j: int) -> Hashable:
        source, level = self.column(j)
        return (
            self.sources[source]
            if level is None
            else _dummy(self.sources[source], self.levels[source][level])
        )

    def label(self, term: int) -> str:
        """A term's name for display. That of a two-level factor says which level is estimated."""
        name, (first, *others) = self.terms[term], self.columns_of([term])
        own_name = not others and name == self.sources[self.column(first).source]
        return str(self.column_name(first) if own_name else name)

    def columns_of(self, terms: Iterable[int]) -> list[int]:
        start = self.term_start
        return [j for term in terms for j in range(start[term], start[term + 1])]

    @cached_property
    def _positions(self) -> dict[Hashable, list[int]]:
        positions = {term: [k] for k, term in enumerate(self.terms)}
        if self.separate_dummies and self.recipe:  # a factor's name stands for all its dummies
            for j, (source, _) in enumerate(self.recipe):
                if self.terms[j] != self.sources[source] and source in self.levels:
                    positions.setdefault(self.sources[source], []).append(j)
        return positions

    def find(self, argument: str, terms: Any) -> list[int]:
        """The positions of one named term or several, in order and without repeats."""
        found: set[int] = set()
        for term in as_names(terms):
            if (
                isinstance(term, bool)
                or not isinstance(term, Hashable)
                or term not in self._positions
            ):
                raise ValueError(
                    f"{argument} names {reprlib.repr(term)}, which is not a term. The terms are "
                    + listed(map(repr, self.terms))
                )
            found.update(self._positions[term])
        return sorted(found)

    def expand(self, values: Floats) -> Floats:
        """The design's matrix, from the values of the source that the layout was made for."""
        return values if self.recipe is None else _expand(values, self.recipe)

    def encode(self, X: Any, columns: list[int]) -> Floats:
        """Some of the design's columns for new rows. A table's columns are matched by name."""
        recipe = [self.column(j) for j in columns]
        used = sorted({column.source for column in recipe})
        named = not isinstance(self.sources, range)
        new = read_source(X, [self.sources[j] for j in used] if named else None)
        if named and not isinstance(new.names, range):
            place = {source: k for k, source in enumerate(used)}
        elif len(new.names) != len(self.sources):
            raise ValueError(f"X must have {len(self.sources)} columns, got {len(new.names)}")
        elif self.levels.keys() & used:
            raise TypeError("X must be a table, because the model has factors")
        else:
            place = {source: source for source in used}
        values = np.empty((len(new.values), len(used)))
        for k, source in enumerate(used):
            values[:, k] = self._recode(
                source, new.values[:, place[source]], new.levels.get(place[source])
            )
        return _expand(values, [Column(used.index(source), level) for source, level in recipe])

    def _recode(self, source: int, values: Floats, levels: Levels | None) -> Floats:
        name, known = self.sources[source], self.levels.get(source)
        if not np.isfinite(values).all():
            row = np.flatnonzero(~np.isfinite(values))[0]
            raise ValueError(f"X has a missing or infinite value in row {row}, column {name!r}")
        if known is None:
            if levels is not None:
                raise TypeError(f"X must be numeric in column {name!r}, as it was when fitted")
            return values
        if levels is None:  # a factor with numbers for levels
            numbers, values = np.unique(values, return_inverse=True)
            levels = tuple(numbers.tolist())
        if unseen := [level for level in levels if level not in known]:
            raise ValueError(
                f"X has levels in column {name!r} that the model has not seen: "
                + listed(map(repr, unseen))
            )
        return np.array([known.index(level) for level in levels], float)[values.astype(int)]


def as_names(terms: Any) -> list[Any]:
    """One name or several as a list of Python values."""
    if isinstance(terms, str) or not isinstance(terms, Iterable):
        terms = [terms]
    terms = terms.to_pylist() if hasattr(terms, "to_pylist") else terms
    return [term.item() if isinstance(term, np.generic) else term for term in terms]


def _dummy(name: Hashable, level: Hashable) -> str:
    return f"{name}[{level}]"


def _expand(values: Floats, recipe: list[Column]) -> Floats:
    matrix = np.empty((len(values), len(recipe)), order="F")
    for j, (source, level) in enumerate(recipe):
        matrix[:, j] = values[:, source] if level is None else values[:, source] == level
    return matrix


@lru_cache(maxsize=4)
def counting(stop: int) -> Integers:
    return read_only(np.arange(stop, dtype=np.int64))


def _group_labels(groups: Any, columns: int) -> list[Hashable]:
    if isinstance(groups, str | dict | set) or not isinstance(groups, Iterable):
        raise TypeError(f"groups must have one label for each column, got {reprlib.repr(groups)}")
    labels = as_names(groups)
    if len(labels) != columns:
        raise ValueError(f"groups has {len(labels)} labels, but X has {columns} columns")
    for j, label in enumerate(labels):
        if label is None or not isinstance(label, Hashable) or (label == label) is not True:
            raise ValueError(f"groups has a missing or unusable label for column {j}: {label!r}")
    return labels


def _coded_levels(codes: Floats, size: int, every_level: bool, separate: bool) -> list[int]:
    """The levels that get a column. Where dummies compete as separate terms, which they are and
    their order depend on the rows alone, and not on how the levels are named or ordered."""
    if size <= 2 or not separate:
        return list(range(min(1, size - 1), size))
    _, first_row, counts = np.unique(codes, return_index=True, return_counts=True)
    order = np.argsort(first_row)
    return (order if every_level else np.delete(order, counts[order].argmax())).tolist()  # type: ignore[no-any-return]


def make_layout(source: Source, procedure: Procedure, groups: Any, keep: Any) -> Layout:
    names, levels = source.names, source.levels
    if groups is None and not levels:
        return Layout(names, levels, None, names, counting(len(names) + 1), source.backend)

    separate = not isinstance(procedure, Stepwise)
    labels = names if groups is None else _group_labels(groups, len(names))
    if separate and len(set(labels)) < len(labels):
        raise ValueError(
            f"groups of several columns need Stepwise: {type(procedure).__name__} selects single columns"
        )
    # The elastic net and `keep` would take every level at once, and alias them all.
    drops_aliased = not isinstance(procedure, Lasso) or procedure.l1_ratio == 1
    terms: dict[Hashable, list[Column]] = {}
    for j, label in enumerate(labels):
        if j not in levels:
            terms.setdefault(label, []).append(Column(j))
            continue
        every_level = drops_aliased and label not in as_names(keep)
        for level in _coded_levels(source.values[:, j], len(levels[j]), every_level, separate):
            name = _dummy(label, levels[j][level]) if separate and len(levels[j]) > 2 else label
            if name != label and (name in labels or name in terms):
                raise ValueError(
                    f"X has a column or level that would also be named {name!r}: rename it"
                )
            terms.setdefault(name, []).append(Column(j, level))

    recipe = [column for columns in terms.values() for column in columns]
    unchanged = not levels and all(j == column.source for j, column in enumerate(recipe))
    start = np.cumsum([0, *map(len, terms.values())], dtype=np.int64)
    dummies = separate and any(len(own) > 2 for own in levels.values())
    return Layout(
        names, levels, None if unchanged else recipe, tuple(terms), start, source.backend, dummies
    )
