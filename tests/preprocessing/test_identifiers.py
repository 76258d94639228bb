import numpy as np
import pytest

from cvi_tune.preprocessing.columns import Column
from cvi_tune.preprocessing.identifiers import is_identifier

RNG = np.random.default_rng(0)
LARGE_INTEGERS = RNG.integers(10**7, 10**8, 500)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        (0, RNG.permutation(500), True),
        (0, RNG.choice(5000, 500, replace=False), True),
        ("customerID", LARGE_INTEGERS, True),
        ("account_number", LARGE_INTEGERS, True),
        ("amount_paid", LARGE_INTEGERS, False),
        ("price_index", LARGE_INTEGERS, False),
        ("income", RNG.integers(0, 5000, 500), False),
        ("store_id", RNG.integers(0, 20, 500), False),
        (0, RNG.normal(size=500), False),
    ],
)
def test_numeric_identifiers(name, values, expected):
    assert is_identifier(name, Column("number", values.astype(float))) == expected
