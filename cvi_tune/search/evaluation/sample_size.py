"""Which candidates are fitted on a sample of the rows."""

from numbers import Number

from cvi_tune._typing import Params
from cvi_tune.search.algorithms.sweep import is_integer_between
from cvi_tune.search.space.estimator_space import ClustererSetup
from cvi_tune.search.subsample import (
    MAX_SAMPLED_CLUSTERS,
    get_count_param,
    get_sample_size,
)

# A sample must be this many times smaller than the data to repay the confirming fits.
_MIN_REDUCTION = 4
# Numbers whose meaning does not depend on the number of rows.
_ROW_INDEPENDENT_PARAMS = frozenset(
    {"gamma", "max_iter", "n_init", "random_state", "reg_covar", "threshold", "tol"}
)


def select_sample_size(
    setup: ClustererSetup, params: Params, searched: Params
) -> int | None:
    """Return the number of rows on which to fit a candidate, or None for all.

    The number of clusters must be searched, and no other number that may depend on
    the number of rows, such as a neighbourhood's size or radius.
    """
    name, geometry = get_count_param(params), setup.fit_input.geometry
    if name not in searched or geometry.is_sparse_graph or setup.fit_input.is_raw:
        return None
    if not is_integer_between(params[name], 1, MAX_SAMPLED_CLUSTERS):
        return None
    for other in searched.keys() - {name} - _ROW_INDEPENDENT_PARAMS:
        if isinstance(searched[other], Number):
            return None
    size = get_sample_size(params[name])
    return size if _MIN_REDUCTION * size <= geometry.n else None
