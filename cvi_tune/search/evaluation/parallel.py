"""Running fits in this thread, or on joblib's active backend."""

from collections.abc import Generator
from typing import Any, NamedTuple

from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from cvi_tune._typing import Data, FloatArray, IntArray
from cvi_tune.cluster.estimators import (
    Estimator,
    fit_labels,
    get_qualified_name,
    suppress_warnings,
)
from cvi_tune.search.rejection import Rejection


class FitTask(NamedTuple):
    """The arguments of one fit."""

    clusterer: Estimator
    data: Data
    sample_weight: FloatArray | None


#: Each fit's labels or failure, in the order of the tasks.
type FitOutputs = Generator[IntArray | Rejection]


def fit_serially(tasks: list[FitTask]) -> FitOutputs:
    """Run fits one after another in this thread."""
    return (_run_fit(*task) for task in tasks)


class ParallelFitter:
    """Runs fits through joblib, with the outputs of ``fit_serially``."""

    def __init__(self, n_jobs: int | None) -> None:
        self._n_jobs = n_jobs
        backend = get_active_backend()[0]
        self._return_as = "generator" if backend.supports_return_generator else "list"
        self._dask_client = getattr(backend, "client", None)
        self._dask_futures: dict[int, tuple[Data, Any]] = {}

    def __call__(self, tasks: list[FitTask]) -> FitOutputs:
        """Run one batch of fits."""
        calls = [
            delayed(_run_fit)(clusterer, self._share_data(data), sample_weight)
            for clusterer, data, sample_weight in tasks
        ]
        # joblib warns of the fits that a timeout cancels.
        with suppress_warnings():
            parallel = Parallel(self._n_jobs, return_as=self._return_as, batch_size=1)
            yield from parallel(calls)

    def _share_data(self, data: Data) -> Any:
        """On Dask, make the data a task's result.

        joblib would scatter it again for every batch, and scattered data is lost with
        its worker. A task's result is sent once, and recomputed if it is lost.
        """
        if self._dask_client is None:
            return data
        if id(data) not in self._dask_futures:
            with suppress_warnings():  # Dask warns of any large task.
                future = self._dask_client.submit(_return_argument, data, pure=False)
            self._dask_futures[id(data)] = data, future
        return self._dask_futures[id(data)][1]


def _return_argument(data: Data) -> Data:
    return data


def _run_fit(
    clusterer: Estimator, data: Data, sample_weight: FloatArray | None
) -> IntArray | Rejection:
    if get_qualified_name(type(data)) == "distributed.Future":
        data = data.result()  # With one worker left, joblib runs the fit locally.
    try:
        with suppress_warnings():
            return fit_labels(clusterer, data, sample_weight)
    except Exception as error:
        return Rejection.from_error("the fit", error)
