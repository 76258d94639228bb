"""Objects known only through samples or error bars, and distances between them."""

from cvi_tune.uncertain.data import UncertainData

__all__ = ["UncertainData"]
