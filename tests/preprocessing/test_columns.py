from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cvi_tune.preprocessing.columns import find_empty_rows, read_table


def read_values(values):
    return read_table(pd.DataFrame({"field": values}))["field"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([" 1.5", "-2e3", "n/a", "?", "", None], [1.5, -2000, *[np.nan] * 4]),
        (["1,234.50", "12", "(3.25)"], [1234.5, 12, -3.25]),
        (["1.234,50", "0,5"], [1234.5, 0.5]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["$1,200", "-$30", "$4"], [1200, -30, 4]),
        (["12,5 €", "1 300 €"], [12.5, 1300]),
        (["12.125%", "7.500%"], [12.125, 7.5]),
        (["1 year", "10+ years"], [1, 10]),
        (["0", "1", "3+"], [0, 1, 3]),
        (["9:30", "1:15 PM"], [9.5, 13.25]),
        ([Decimal("1.5"), 2, "3", pd.NA], [1.5, 2, 3, np.nan]),
        ([timedelta(hours=36), None], [1.5, np.nan]),
    ],
)
def test_numbers_are_parsed(values, expected):
    column = read_values(values)
    assert column.kind == "number"
    assert_allclose(column.values, expected)


@pytest.mark.parametrize(
    "date_format",
    [
        *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y"),
        *("%d.%m.%Y %H:%M", "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%a, %d %b %Y"),
    ],
)
def test_dates_are_parsed(date_format):
    dates = pd.to_datetime(["2021-03-04", "2022-11-25", None])
    column = read_values(dates.strftime(date_format))
    assert column.kind == "date"
    assert_array_equal(column.values, [1614816000, 1669334400, np.nan])


@pytest.mark.parametrize(
    "values",
    [
        ["01/02/2021", "03/04/2021"],
        ["1,234", "5,678"],
        ["2021-01-30", "2021-02-15", "soon"],
        ["2021-01-30", "15/02/2021"],
        ["1,5", "2.5"],
        [*map(str, range(20)), "twelve"],
        [f"{i} {unit}" for i in range(10) for unit in ("kg", "lb")],
    ],
)
def test_ambiguous_text_is_refused(values):
    with pytest.raises(ValueError, match="column 'field'"):
        read_values(values)


@pytest.mark.parametrize(
    "values",
    [
        ["18-24", "25-34", "65+"],
        ["4", "6", "8", "rotary"],
        ["1st", "2nd", "3rd"],
        ["NA", "EU", "None"],
        ["May", "June"],
        ["1_1", "1_2"],
    ],
)
def test_other_text_is_categorical(values):
    column = read_values(values)
    assert [column.spellings[int(code)] for code in column.values] == values


def test_empty_rows_are_found():
    frame = pl.DataFrame(
        {
            "amount": [1.0, None, np.nan, None],
            "plan": [None, None, "  ", "basic"],
            "day": [date(2020, 1, 1), None, None, None],
        }
    )
    assert find_empty_rows(frame).tolist() == [False, True, True, False]
    texts = [["n/a", None], ["1", None], [None, "n/a"], [None, "basic"]]
    assert find_empty_rows(texts).tolist() == [True, False, False, False]
    masked = np.ma.masked_equal([[1, 0], [0, 0]], 0)
    assert find_empty_rows(masked).tolist() == [False, True]
