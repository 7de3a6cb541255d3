"""The sparse assignment, against scipy's dense one and the example in docs/kernels.md."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from tests.support.worked_examples import matrix, sparse, table
from tracktune.core.arrays import NONE
from tracktune.core.assignment import best_partners


@given(st.integers(0, 2**32), st.integers(1, 9), st.integers(1, 9), st.booleans())
def test_the_sparse_assignment_is_optimal(seed, rows, columns, with_ties):
    random = np.random.default_rng(seed)
    weights = random.integers(1, 4, (rows, columns)) if with_ties else random.random((rows, columns))
    weights = weights * (random.random((rows, columns)) < 0.6)
    partner = best_partners(sparse(weights), columns)
    matched = np.flatnonzero(partner != NONE)
    assert len(set(partner[matched])) == len(matched)
    assert weights[matched, partner[matched]].sum() == pytest.approx(weights[linear_sum_assignment(-weights)].sum())


@pytest.mark.parametrize("added", range(1, 6))
def test_the_worked_example_after_each_row(added):
    rows = table("Row")[:added]
    state = rows[-1]
    weights = matrix(rows, "XYZ")
    partner = best_partners(sparse(weights), 3)

    owner = {column: row["Row"] for row, column in zip(rows, partner, strict=True)}
    assert [owner.get(column, "none") for column in range(3)] == state["Owners of X, Y, Z"].split(", ")
    matched = np.flatnonzero(partner != NONE)
    assert weights[matched, partner[matched]].sum() == int(state["Total"])

    # The solver clears its prices. Those of the page must be a proof that nothing beats the total.
    prices = np.array(state["Prices"].split(", "), float)
    profits = np.maximum(weights - prices, 0).max(axis=1)
    assert profits.sum() + prices.sum() == int(state["Total"])
