"""The parameters of the Bhattacharyya distance, checked."""

import math
from numbers import Integral, Real
from typing import NamedTuple

from sklearn.utils import check_scalar


class Settings(NamedTuple):
    """One choice of distance. ``None`` stands for a default from the data."""

    space: str
    sigma: float | None
    rho: float | None
    n_modes: int


def check_settings(
    space: str, sigma: float | None = None, rho: float | None = None, n_modes: int = 3
) -> Settings:
    """Validate the parameters, and normalise them so that equal settings match."""
    if space not in ("feature", "original"):
        raise ValueError(f"space must be 'feature' or 'original', not {space!r}.")
    check_scalar(n_modes, "n_modes", Integral, min_val=0)
    if sigma is not None:
        sigma = check_positive(sigma, "sigma")
    if rho is not None and (space == "feature" or rho != 0):
        rho = check_positive(rho, "rho")
    return Settings(space, sigma if space == "feature" else None, rho, int(n_modes))


def check_positive(value: float, name: str) -> float:
    """Return a positive, finite parameter as a float."""
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise ValueError(f"{name} must be a positive number, not {value!r}.")
    return float(value)
