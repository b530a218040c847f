"""The assignment problem, by shortest augmenting paths, without allocating memory."""

import math
from typing import Annotated

from mixstudy.model.mixture import CAPACITY
from mixstudy.numerics.arrays import Floats, Ints, Record
from mixstudy.numerics.jit import inline, routine

_NONE = -1


class Assignment(Record):
    score: Annotated[Floats, float, (CAPACITY, CAPACITY)]  # the input
    column_of: Annotated[Ints, int, CAPACITY]  # the answer
    row_of: Annotated[Ints, int, CAPACITY]
    # Dual variables: row_price[r] + column_price[c] >= score[r, c], with equality if assigned.
    row_price: Annotated[Floats, float, CAPACITY]
    column_price: Annotated[Floats, float, CAPACITY]
    distance: Annotated[Floats, float, CAPACITY]
    reached_from: Annotated[Ints, int, CAPACITY]
    settled: Annotated[Ints, int, CAPACITY]


@inline
def _find_free_column(work: Assignment, first_row: int, columns: int) -> int:
    """Dijkstra's search from an unassigned row."""
    for column in range(columns):
        work.distance[column], work.settled[column] = math.inf, False
    row, travelled = first_row, 0.0
    while True:
        nearest = _NONE
        for column in range(columns):
            if work.settled[column]:
                continue
            slack = work.row_price[row] + work.column_price[column] - work.score[row, column]
            if not travelled + slack >= work.distance[column]:
                work.distance[column], work.reached_from[column] = travelled + slack, row
            if nearest == _NONE or work.distance[column] < work.distance[nearest]:
                nearest = column
        if work.row_of[nearest] == _NONE:
            return nearest
        work.settled[nearest] = True
        row, travelled = work.row_of[nearest], work.distance[nearest]


@inline
def _augment(work: Assignment, first_row: int, columns: int) -> None:
    free = _find_free_column(work, first_row, columns)
    work.row_price[first_row] -= work.distance[free]
    for column in range(columns):
        if work.settled[column]:
            saving = work.distance[free] - work.distance[column]
            work.column_price[column] += saving
            work.row_price[work.row_of[column]] -= saving
    while free != _NONE:
        row = work.reached_from[free]
        work.row_of[free] = row
        work.column_of[row], free = free, work.column_of[row]


@routine
def maximize(work: Assignment, rows: int, columns: int) -> None:
    """Give each row its own column, for the highest total score. Needs rows <= columns."""
    for column in range(columns):
        work.row_of[column], work.column_price[column] = _NONE, 0.0
    for row in range(rows):
        best = 0
        for column in range(1, columns):
            best = column if work.score[row, column] > work.score[row, best] else best
        work.row_price[row], work.column_of[row] = work.score[row, best], _NONE
        if work.row_of[best] == _NONE:
            work.row_of[best], work.column_of[row] = row, best
    for row in range(rows):
        if work.column_of[row] == _NONE:
            _augment(work, row, columns)
