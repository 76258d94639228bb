"""A search's history, synchronised with its Optuna study."""

import copy
from collections.abc import Sequence

from optuna.samplers import GridSampler, PartialFixedSampler
from optuna.study import Study
from optuna.trial import FrozenTrial, Trial, TrialState, create_trial

from cvi_tune.cluster.estimators import suppress_warnings
from cvi_tune.search.problem import SearchProblem
from cvi_tune.search.rejection import RejectionCode
from cvi_tune.search.storage import schema
from cvi_tune.search.storage.migration import migrate_trials
from cvi_tune.search.trial import Candidate, History, TrialResult

#: Proposed candidates, or None for each that the study's sampler is to choose.
type Batch = Sequence[Candidate | None]


class TrialRecorder:
    """Claims candidates in a study before they run, and records their results.

    The caller's study may hold earlier trials, and other processes may be adding to
    it. An internal study needs no claims, which saves most of Optuna's cost.
    """

    def __init__(self, problem: SearchProblem, study: Study | None) -> None:
        self._space = problem.space
        self.is_external_study = study is not None
        self.history: History = {}
        #: Claimed by a process that is still running, or was killed.
        self.pending: set[Candidate] = set()
        #: The number of trials that the caller has enqueued.
        self.waiting_count = 0
        #: The number of proposed candidates that another process claimed first.
        self.skipped_count = 0
        #: The study's sampler has nothing left to propose.
        self.is_sampler_exhausted = False
        self._unassigned_numbers: list[int] = []
        self._open_trials: dict[Candidate, list[Trial]] = {}
        # These rejections depend on options that may differ from the earlier run's.
        self._retried_codes = {RejectionCode.MEMORY_LIMIT}
        if problem.config.allow_degenerate:
            self._retried_codes.add(RejectionCode.DEGENERATE)

        self.study = (
            schema.create_study(problem.config.seed) if study is None else study
        )
        if len(self.study.directions) > 1:
            raise ValueError(
                "tune needs a study with one objective. For several, use Objective."
            )
        attributes = schema.make_study_attributes(problem)
        schema.bind_study(self.study, attributes)
        if schema.is_outdated(self.study, problem):
            self.study = migrate_trials(self.study, problem, attributes)
        self._space.adopt_choices(schema.read_choices(self.study))
        self.refresh()
        if self.history or self.pending:
            # With its old seed, the sampler would repeat its start-up trials.
            self.study.sampler.reseed_rng()

    def __contains__(self, candidate: object) -> bool:
        return candidate in self.history or candidate in self.pending

    @property
    def accepts_proposals(self) -> bool:
        """Whether candidates may bypass the sampler, which some samplers forbid."""
        sampler = self.study.sampler
        is_builtin = type(sampler).__module__.startswith("optuna.")
        return is_builtin and not isinstance(sampler, PartialFixedSampler | GridSampler)

    def refresh(self) -> None:
        """Read the trials of earlier runs and of other processes."""
        if not self.is_external_study:
            return
        self.pending, self._unassigned_numbers, self.waiting_count = set(), [], 0
        for trial in self.study.get_trials(deepcopy=False):
            candidate = self._space.from_trial_params(trial.params)
            if trial.state == TrialState.WAITING:
                self.waiting_count += 1
            elif trial.state != TrialState.RUNNING:
                self._read_finished_trial(trial, candidate)
            elif candidate is not None and self._space.is_complete(candidate):
                self.pending.add(candidate)
            else:
                self._unassigned_numbers.append(trial.number)

    def claim_batch(self, batch: Batch) -> list[Candidate]:
        """Open trials for a batch, except for what other processes claim first."""
        proposed = [candidate for candidate in batch if candidate is not None]
        if not proposed:
            return [self._open_trial(self.study.ask()) for _ in batch]
        return self._claim_proposed(proposed) if self.is_external_study else proposed

    def record_result(self, candidate: Candidate, result: TrialResult) -> None:
        """Finish every open trial of a candidate."""
        self.history[candidate] = result
        value, state = schema.get_value_and_state(result)
        attributes = schema.make_trial_attributes(result)
        if not self.is_external_study and candidate not in self._open_trials:
            finished = create_trial(
                state=state,
                value=value,
                params=self._space.to_trial_params(candidate),
                distributions=self._space.get_distributions(candidate),
                user_attrs=attributes,
            )
            self.study.add_trial(finished)
        for trial in self._open_trials.get(candidate, ()):
            for key, attribute in attributes.items():
                trial.set_user_attr(key, attribute)
            self._finish_trial(trial, value, state)
        self._open_trials.pop(candidate, None)

    def release_claims(self) -> None:
        """Fail the trials that did not run, so that a later search tries them."""
        for trials in self._open_trials.values():
            for trial in trials:
                self._finish_trial(trial, None, TrialState.FAIL)
        self._open_trials.clear()
        self.refresh()

    def _read_finished_trial(
        self, trial: FrozenTrial, candidate: Candidate | None
    ) -> None:
        result = schema.read_result(trial)
        if candidate is None or result is None:
            return
        code = result.rejection.code if result.rejection else None
        if code == RejectionCode.INFEASIBLE:  # Known only once the trial is stored.
            self.history[candidate] = result
        elif code not in self._retried_codes:
            self.history.setdefault(candidate, result)

    def _claim_proposed(self, proposed: list[Candidate]) -> list[Candidate]:
        # Not by enqueue_trial: on SQLite, two processes can pop the same trial.
        claimed: list[Candidate] = []
        abandoned, stale_numbers = self.pending, set(self._unassigned_numbers)

        def find_unclaimed() -> list[Candidate]:
            self.refresh()
            taken = (self.pending - abandoned).union(self.history, claimed)
            return [candidate for candidate in proposed if candidate not in taken]

        while len(claimed) < len(proposed) and (unclaimed := find_unclaimed()):
            study = copy.copy(self.study)
            trial = study.ask()
            unclaimed = find_unclaimed() or unclaimed
            # Workers generate the same candidates; trial.number orders their claims.
            earlier_count = sum(
                number < trial.number and number not in stale_numbers
                for number in self._unassigned_numbers
            )
            candidate = unclaimed[min(earlier_count, len(unclaimed) - 1)]
            params = self._space.to_trial_params(candidate)
            with suppress_warnings():  # The sampler is marked as experimental.
                study.sampler = PartialFixedSampler(params, self.study.sampler)
                claimed.append(self._open_trial(trial))
        self.skipped_count += len(proposed) - len(claimed)
        return claimed

    def _open_trial(self, trial: Trial) -> Candidate:
        try:
            candidate = self._space.suggest_candidate(trial)
        except BaseException:
            self._finish_trial(trial, None, TrialState.FAIL)
            raise
        self._open_trials.setdefault(candidate, []).append(trial)
        return candidate

    def _finish_trial(
        self, trial: Trial, value: float | None, state: TrialState
    ) -> None:
        try:
            trial.study.tell(trial, value, state, skip_if_finished=True)
        except RuntimeError as error:
            # Grid samplers end a study this way, after the trial has been stored.
            if "Study.stop" not in str(error):
                raise
            self.is_sampler_exhausted = True
