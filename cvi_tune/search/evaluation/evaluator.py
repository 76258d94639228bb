"""Candidates' results: from a sweep where one supports them, otherwise from a fit."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import islice
from typing import NamedTuple

import numpy as np

from cvi_tune._kernels.runtime import thread_map
from cvi_tune._typing import IntArray, Params
from cvi_tune.search.algorithms.sweep import Sweep
from cvi_tune.search.evaluation.parallel import FitOutputs, FitTask, fit_serially
from cvi_tune.search.evaluation.sample_size import select_sample_size
from cvi_tune.search.evaluation.scorer import PartitionScorer
from cvi_tune.search.rejection import Rejection
from cvi_tune.search.space.estimator_space import ClustererSetup
from cvi_tune.search.space.search_space import SearchSpace
from cvi_tune.search.subsample import extend_labels, get_sample_input
from cvi_tune.search.trial import Candidate, TrialResult

type Fitter = Callable[[list[FitTask]], FitOutputs]


class _Job(NamedTuple):
    candidate: Candidate
    setup: ClustererSetup
    #: The clusterer's parameters for each restart.
    restart_params: list[Params]
    sweep: Sweep | None
    #: The number of rows that a fit receives, or None for all.
    sample_size: int | None


class Evaluator:
    """Labels and scores batches of candidates."""

    def __init__(
        self, space: SearchSpace, scorer: PartitionScorer, n_restarts: int
    ) -> None:
        self._space, self._scorer, self._n_restarts = space, scorer, n_restarts

    def evaluate_candidate(self, candidate: Candidate) -> TrialResult:
        """Return one candidate's result."""
        ((_, result),) = self.evaluate_candidates([candidate])
        return result

    def evaluate_candidates(
        self, candidates: list[Candidate], fitter: Fitter | None = fit_serially
    ) -> Generator[tuple[Candidate, TrialResult]]:
        """Yield the results of sweeps, then those of fits unless ``fitter`` is None."""
        sweep_jobs: list[tuple[_Job, Sweep]] = []
        fit_jobs: list[_Job] = []
        for candidate in candidates:
            try:
                job = self._make_job(candidate)
            except Exception as error:
                operation = "a step before the clusterer"
                yield candidate, TrialResult.from_error(operation, error)
                continue
            if job.sweep is not None:
                sweep_jobs.append((job, job.sweep))
            else:
                fit_jobs.append(job)

        sweep_results = self._run_sweeps(sweep_jobs)
        for (job, _), results in zip(sweep_jobs, sweep_results, strict=True):
            if results is None:
                fit_jobs.append(job)
            else:
                yield job.candidate, self._combine_restarts(job, results)
        if fitter is not None:
            yield from self._run_fits(fit_jobs, fitter)

    def find_sweep(self, candidate: Candidate) -> Sweep | None:
        """Return the sweep that labels a candidate, if one does."""
        return self._make_job(candidate).sweep

    def is_approximate(self, candidate: Candidate) -> bool:
        """Tell whether a candidate's labels only estimate those of its fit."""
        job = self._make_job(candidate)
        if job.sweep is not None:
            return job.sweep.is_approximate
        return job.sample_size is not None

    def _make_job(self, candidate: Candidate) -> _Job:
        space, assignment = self._space[candidate], candidate.assignment
        setup = space.get_setup(assignment)
        restart_count = self._n_restarts if "random_state" in setup.params else 1
        params = [space.get_params(assignment, r) for r in range(restart_count)]
        searched = space.template.decode_clusterer_params(assignment)
        sweep = setup.find_sweep(params[0])
        compares_seeds = restart_count > 1 or "random_state" in searched
        if sweep is not None and sweep.ignores_seed and compares_seeds:
            sweep = None
        sample_size = None if sweep else select_sample_size(setup, params[0], searched)
        return _Job(candidate, setup, params, sweep, sample_size)

    def _run_sweeps(
        self, jobs: list[tuple[_Job, Sweep]]
    ) -> Iterator[list[TrialResult] | None]:
        """Yield each job's result per restart, or None if it requires a fit."""
        params_by_sweep: dict[Sweep, list[Params]] = defaultdict(list)
        for job, sweep in jobs:
            params_by_sweep[sweep] += job.restart_params
        for sweep, params in params_by_sweep.items():
            sweep.prepare(params)

        def run_sweep(task: tuple[_Job, Sweep]) -> list[TrialResult] | None:
            job, sweep = task
            try:
                outputs = [sweep.compute_labels(p) for p in job.restart_params]
            except Exception as error:
                return [TrialResult.from_error("the fit", error)]
            if any(labels is None for labels in outputs):
                return None
            return [self._scorer.score_labels(labels) for labels in outputs]

        # The caller's own index function may not be thread-safe.
        is_thread_safe = self._scorer.prepared is not None and all(
            sweep.thread_safe for sweep in params_by_sweep
        )
        return thread_map(run_sweep, jobs) if is_thread_safe else map(run_sweep, jobs)

    def _run_fits(
        self, jobs: list[_Job], fitter: Fitter
    ) -> Iterator[tuple[Candidate, TrialResult]]:
        tasks, started_jobs = [], []
        for job in jobs:
            try:
                tasks += self._make_fit_tasks(job)
            except Exception as error:
                yield job.candidate, TrialResult.from_error("the fit", error)
            else:
                started_jobs.append(job)
        if not tasks:
            return
        retried_jobs = []
        with closing(fitter(tasks)) as outputs:
            for job in started_jobs:
                job_outputs = list(islice(outputs, len(job.restart_params)))
                if job.sample_size and not _are_sample_labels(job, job_outputs):
                    # Some parameter, such as an array per row, needs all the rows.
                    retried_jobs.append(job._replace(sample_size=None))
                    continue
                results = [self._score_output(job, output) for output in job_outputs]
                yield job.candidate, self._combine_restarts(job, results)
            next(outputs, None)  # Closed before its end, joblib stops its workers.
        yield from self._run_fits(retried_jobs, fitter)

    def _score_output(self, job: _Job, output: IntArray | Rejection) -> TrialResult:
        if isinstance(output, Rejection):
            return TrialResult(rejection=output)
        if job.sample_size:
            output = extend_labels(job.setup.fit_input, job.sample_size, output)
        return self._scorer.score_labels(output)

    def _make_fit_tasks(self, job: _Job) -> list[FitTask]:
        job.setup.require_memory(job.restart_params[0])
        space, fit_input = self._space[job.candidate], job.setup.fit_input
        if job.sample_size:
            fit_input = get_sample_input(fit_input, job.sample_size)
        return [
            FitTask(
                space.make_clusterer(job.candidate.assignment, restart),
                fit_input.get_search_data(),
                fit_input.sample_weight,
            )
            for restart in range(len(job.restart_params))
        ]

    def _combine_restarts(self, job: _Job, results: list[TrialResult]) -> TrialResult:
        """Return the best restart, with the mean score of the valid ones."""
        candidate = job.candidate
        derived = self._space[candidate].get_derived_params(candidate.assignment)
        valid = [r for r, result in enumerate(results) if result.rejection is None]
        if not valid:
            return results[0]._replace(derived_params=derived)
        best = max(valid, key=lambda restart: results[restart].score)
        score = float(np.mean([results[restart].score for restart in valid]))
        return results[best]._replace(score=score, restart=best, derived_params=derived)


def _are_sample_labels(job: _Job, outputs: list[IntArray | Rejection]) -> bool:
    """Tell whether every fit on the sample gave one label for each of its rows."""
    assert job.sample_size is not None
    row_count = get_sample_input(job.setup.fit_input, job.sample_size).geometry.n
    return all(
        not isinstance(output, Rejection) and output.shape == (row_count,)
        for output in outputs
    )
