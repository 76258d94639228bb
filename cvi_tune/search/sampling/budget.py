"""How many candidates each estimator gets, and which sampler proposes them."""

import math
from typing import NamedTuple

from cvi_tune.search.sampling.bisection import BisectionSampler

_INITIAL_FRACTION, _SCANNED_FRACTION = 0.6, 0.7
_BASE_FITS, _FITS_PER_DIMENSION = 20, 20
_DEFAULT_TRIALS = 100
# Bisection searches two of the caller's ranges well; more are left to Optuna.
_MAX_BISECTED_RANGES = 2
# After a scan, the caller's study proposes this many of the default budget.
_SAMPLED_AFTER_SCAN = 8


class Budget(NamedTuple):
    """One estimator's numbers of candidates, by the source of the proposals."""

    enumerated: int = 0
    initial: int = 0
    refinements: int = 0
    #: Proposed by the study's sampler.
    sampled: int = 0
    #: A limit for the scan of cluster counts, which passes on what it leaves.
    scanned: int = 0
    #: A limit for refining the few best candidates. What remains is not spent.
    near_best: int = 0


def divide_trials(samplers: list[BisectionSampler], n_trials: int) -> list[int]:
    """Divide ``n_trials`` evenly; what a small grid cannot use goes to the others."""
    sizes = [math.prod(sampler.get_grid_shape()) for sampler in samplers]
    counts = [0] * len(samplers)
    for rank, index in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        even_share = math.ceil(n_trials / (len(sizes) - rank))
        counts[index] = int(min(even_share, sizes[index]))
        n_trials -= counts[index]
    return counts


def get_default_trial_count(sampler: BisectionSampler) -> int:
    """Return an estimator's number of candidates when ``n_trials`` is None."""
    origins, shape = _get_origins(sampler), sampler.get_grid_shape()
    if set(origins) <= {"list"}:
        return int(math.prod(shape))
    sweep = sampler.space.find_typical_sweep()
    if sweep is not None and (count := sweep.get_trial_count()):
        return count
    if "range" in origins:
        return _DEFAULT_TRIALS
    if sampler.scan is not None:
        line_count = max(sampler.scan.count_lines(_DEFAULT_TRIALS), 1)
        return min((_BASE_FITS + _FITS_PER_DIMENSION) * line_count, _DEFAULT_TRIALS)
    varying_count = sum(size > 1 for size in shape)
    return min(_BASE_FITS + _FITS_PER_DIMENSION * varying_count, _DEFAULT_TRIALS)


def split_budget(
    sampler: BisectionSampler, count: int, has_sampler: bool, is_default: bool
) -> Budget:
    """Divide an estimator's candidates between the sources of proposals.

    A scan may leave part of a default ``count`` unspent, but not of the caller's.
    """
    origins, size = _get_origins(sampler), math.prod(sampler.get_grid_shape())
    if size <= count:
        return Budget(enumerated=int(size))
    if set(origins) <= {"list"}:
        return Budget(initial=count)
    scanned = math.ceil(_SCANNED_FRACTION * count)
    if sampler.scan is not None and sampler.scan.fits_budget(scanned):
        remaining = count - scanned
        if not is_default:
            if has_sampler:
                return Budget(scanned=scanned, sampled=remaining)
            return Budget(scanned=scanned, refinements=remaining)
        sampled = min(_SAMPLED_AFTER_SCAN, remaining // 2) if has_sampler else 0
        return Budget(scanned=scanned, near_best=remaining - sampled, sampled=sampled)
    if not has_sampler and origins.count("range") <= _MAX_BISECTED_RANGES:
        initial = math.ceil(_INITIAL_FRACTION * count)
        return Budget(initial=initial, refinements=count - initial)
    # Optuna cannot see the breakpoints behind an automatic range, so it is given some.
    initial = count // 2 if "auto" in origins or size < math.inf else 0
    return Budget(initial=initial, sampled=count - initial)


def _get_origins(sampler: BisectionSampler) -> list[str]:
    dimensions = sampler.space.template.dimensions.values()
    return [
        "auto" if dimension is None else dimension.origin for dimension in dimensions
    ]
