"""The errors and warnings that callers may want to catch."""


class UndefinedIndexError(ValueError):
    """The index has no value for these labels, such as fewer than two clusters."""


class NoValidCandidateError(ValueError):
    """A search rejected every candidate. The message counts the reasons."""


class TuningWarning(UserWarning):
    """A search finished, but its result may be unreliable."""
