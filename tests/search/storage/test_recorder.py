"""``Objective``, and ``tune`` in the caller's study."""

import pickle

import numpy as np
import optuna
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from optuna.distributions import IntDistribution
from optuna.samplers import BruteForceSampler, GridSampler, RandomSampler, TPESampler
from optuna.trial import FixedTrial, TrialState, create_trial
from sklearn.cluster import (
    DBSCAN,
    HDBSCAN,
    AgglomerativeClustering,
    KMeans,
    SpectralClustering,
)
from sklearn.metrics import adjusted_rand_score

from cvi_tune import Objective, TuningWarning, tune, viasckde_score
from tests.samples import draw_blobs, make_grid_blobs

X, TRUTH = draw_blobs(240)
fits = []


class InterruptibleKMeans(KMeans):
    interrupt_at = None

    def fit_predict(self, X, y=None):
        if len(fits) == self.interrupt_at:
            raise KeyboardInterrupt
        fits.append(self.n_clusters)
        return super().fit_predict(X)


@pytest.fixture(autouse=True)
def _clear_fits():
    fits.clear()


def create_study(**options):
    return optuna.create_study(
        **{"direction": "maximize", "sampler": TPESampler(seed=0)} | options
    )


@pytest.mark.parametrize("estimator", [DBSCAN, HDBSCAN, KMeans, [DBSCAN, KMeans]])
def test_an_objective_finds_and_rebuilds_a_winner(estimator):
    objective, study = Objective(estimator, X, "viasckde"), create_study()
    study.optimize(objective, n_trials=30)
    labels = objective.estimator(study.best_params).fit_predict(X.copy())
    assert viasckde_score(X, labels) == pytest.approx(study.best_value)
    assert study.best_trial.user_attrs["n_clusters"] == labels.max() + 1
    assert adjusted_rand_score(TRUTH, labels) > 0.95


def test_several_estimators_prefix_their_parameters():
    objective = Objective([KMeans, KMeans(init="random"), DBSCAN], X)
    params = {"estimator": "KMeans_2", "KMeans_2__n_clusters": 3}
    assert objective(FixedTrial(params)) > 0
    assert objective.estimator(params).init == "random"
    with pytest.raises(ValueError, match="no value for 'n_clusters'"):
        objective.estimator({"estimator": "KMeans_2", "n_clusters": 3})


def test_an_invalid_candidate_is_pruned_with_its_reason():
    study = create_study()
    study.optimize(Objective(DBSCAN, X, space={"eps": [1e4]}), n_trials=1)
    assert study.trials[0].state == TrialState.PRUNED
    assert study.trials[0].user_attrs["rejected"] == "fewer than two clusters"


def test_an_objective_fits_no_candidate_twice():
    create_study().optimize(
        Objective(InterruptibleKMeans, X, space={"n_clusters": (2, 4)}), 20
    )
    assert sorted(fits) == [2, 3, 4]


def test_an_objective_pickles_without_its_caches():
    objective = Objective(DBSCAN, X, "viasckde")
    size, study = len(pickle.dumps(objective)), create_study()
    study.optimize(objective, n_trials=10)
    assert len(pickle.dumps(objective)) == size
    restored = pickle.loads(pickle.dumps(objective))
    assert restored(FixedTrial(study.best_params)) == study.best_value


def test_two_objectives():
    first, second = (Objective(DBSCAN, X, name) for name in ("viasckde", "silhouette"))
    study = optuna.create_study(directions=["maximize", "maximize"])
    study.optimize(lambda trial: (first(trial), second(trial)), n_trials=15)
    assert study.best_trials
    with pytest.raises(ValueError, match="one objective"):
        tune(DBSCAN, X, study=study)


def test_a_minimising_study_is_refused():
    with pytest.raises(ValueError, match="direction='maximize'"):
        optuna.create_study().optimize(Objective(KMeans, X), n_trials=1)
    with pytest.raises(ValueError, match="direction='maximize'"):
        tune(KMeans, X, study=optuna.create_study())


def test_the_studys_sampler_and_queue_are_used():
    class ConstantSampler(RandomSampler):
        def sample_independent(self, study, trial, name, distribution):
            return 1.25

    study = create_study(sampler=ConstantSampler())
    study.enqueue_trial({"eps": 2.0})
    found = tune(DBSCAN, X, space={"eps": (0.1, 9.0)}, study=study, n_trials=4)
    assert found.study_ is study
    assert [trial.params["eps"] for trial in study.trials] == [2.0, 1.25, 1.25, 1.25]


@pytest.mark.parametrize("space", [None, {"eps": (0.1, 9.0)}])
def test_a_resumed_study_repeats_nothing(tmp_path, space):
    options = {"storage": f"sqlite:///{tmp_path}/s.db", "study_name": "s"}
    for rows in (X, pd.DataFrame(X)):
        study = create_study(load_if_exists=True, **options)
        found = tune(DBSCAN, rows, space=space, study=study, n_trials=8, refit=False)
    assert len(study.trials) == len(found.trials_["params"]) == 16
    assert found.best_score_ == study.best_value
    assert_array_equal(found.labels_, DBSCAN(**study.best_params).fit_predict(X))


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"X": X + 1e-9}, "data"),
        ({"index": "silhouette"}, "index"),
        ({"index_params": {"kernel": "linear"}}, "index"),
        ({"scale": "minmax"}, "index"),
        ({"estimator": KMeans(n_init=2)}, "estimator"),
        ({"space": {"n_clusters": [2, 4]}}, "space"),
        ({"max_noise": 0.5}, "space"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_searchs_study_is_refused(change, part):
    search = {"estimator": KMeans, "X": X, "index": "viasckde", "study": create_study()}
    search["space"] = {"n_clusters": [2, 3]}
    tune(**search)
    with pytest.raises(ValueError, match=f"different {part}"):
        tune(**search | change)
    assert len(search["study"].trials) == 2


def test_an_objective_and_tune_share_a_study():
    study = create_study()
    study.optimize(Objective(InterruptibleKMeans, X), n_trials=5)
    tune(InterruptibleKMeans, X, study=study, n_trials=6, refit=False)
    assert len(study.trials) == 11
    with pytest.raises(ValueError, match="different estimator"):
        study.optimize(Objective(DBSCAN, X), n_trials=1)
    with pytest.raises(ValueError, match="different data"):
        study.optimize(Objective(KMeans, X[1:]), n_trials=1)


def create_format_1_study(**changes):
    """Written out by hand: every release must go on reading this."""
    study = create_study()
    stored = {
        "format": 1,
        "seed": 0,
        "data": "88303fa909c7937bd3c27c5c46d8d965",
        "index": "['viasckde', (metric='euclidean')]",
        "estimator": "[InterruptibleKMeans()]",
        "space": "[(n_clusters=(high=4, log=False, low=2, step=1)), ()]",
    }
    study.set_user_attr("cvi_tune", stored | changes)
    for k, state, value, attributes in [
        (2, TrialState.COMPLETE, 0.75, {"n_clusters": 2, "noise_fraction": 0.0}),
        (3, TrialState.PRUNED, None, {"rejected": "the fit failed"}),
    ]:
        study.add_trial(
            create_trial(
                state=state,
                value=value,
                params={"n_clusters": k},
                distributions={"n_clusters": IntDistribution(2, 4)},
                user_attrs=attributes,
            )
        )
    return study


def test_format_1_is_read_and_a_later_one_refused():
    rows, space = [[0], [1], [3], [20], [22], [23]], {"n_clusters": (2, 4)}
    found = tune(
        InterruptibleKMeans,
        rows,
        "viasckde",
        space=space,
        study=create_format_1_study(),
    )
    assert fits == [4, 2]  # The one new candidate, then the winner's refit.
    assert found.trials_["rejected"] == [None, "the fit failed", None]
    assert found.trials_["score"][0] == 0.75
    with pytest.raises(ValueError, match="Upgrade"):
        tune(
            InterruptibleKMeans,
            rows,
            "viasckde",
            space=space,
            study=create_format_1_study(format=4),
        )


def test_ctrl_c_keeps_the_best_so_far_and_the_rest_can_resume(monkeypatch):
    search = {"space": {"n_clusters": (2, 9)}, "study": create_study(), "refit": False}
    monkeypatch.setattr(InterruptibleKMeans, "interrupt_at", 3)
    with pytest.warns(TuningWarning, match="interrupted after 3"):
        found = tune(InterruptibleKMeans, X, **search)
    assert found.best_params_ == {"n_clusters": 3}
    assert not search["study"].get_trials(states=[TrialState.RUNNING])
    monkeypatch.setattr(InterruptibleKMeans, "interrupt_at", None)
    assert len(tune(InterruptibleKMeans, X, **search).trials_["params"]) == 8
    assert fits[:8] == list(range(2, 10))


def test_ctrl_c_in_the_refit_keeps_the_search(monkeypatch):
    monkeypatch.setattr(InterruptibleKMeans, "interrupt_at", 2)
    with pytest.warns(TuningWarning, match="not fitted"):
        found = tune(InterruptibleKMeans, X, space={"n_clusters": [2, 3]})
    assert found.labels_.max() == 2


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_timeout_keeps_the_best_so_far(n_jobs):
    space = {"n_clusters": list(range(3, 30))}
    with pytest.warns(TuningWarning, match="timeout"):
        found = tune(KMeans, X, space=space, timeout=1e-9, n_jobs=n_jobs)
    assert found.trials_["params"] == [found.best_params_] == [{"n_clusters": 3}]


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_optunas_own_plots_read_our_study():
    from optuna.visualization import matplotlib as plots

    study = tune(DBSCAN, X, n_trials=30).study_
    assert {ax.get_xlabel() for ax in plots.plot_slice(study)} == {"eps", "min_samples"}
    history = plots.plot_optimization_history(study)
    assert np.max(history.collections[0].get_offsets()[:, 1]) == study.best_value


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize("space", [[1.0, 2.0, 3.0], (0.1, 9.0)], ids=["list", "range"])
def test_samplers_that_end_a_study(space):
    samplers = [GridSampler({"eps": [1.0, 2.0, 3.0]})]
    samplers += [BruteForceSampler()] if isinstance(space, list) else []
    for sampler in samplers:
        found = tune(
            DBSCAN, X, space={"eps": space}, study=create_study(sampler=sampler)
        )
        assert sorted(params["eps"] for params in found.trials_["params"]) == [1, 2, 3]


def test_a_resumed_search_keeps_its_seed():
    study, rows = create_study(), draw_blobs(200, spread=5)[0]
    search = {"space": {"n_clusters": (6, 30)}, "study": study, "random_state": None}
    for _ in range(2):
        found = tune(KMeans, rows, "silhouette", n_trials=4, **search)
    assert found.best_score_ == study.best_value


def test_a_raised_memory_limit_applies_to_a_resumed_search(monkeypatch):
    search = {"space": {"n_clusters": [2, 3]}, "study": create_study()}
    monkeypatch.setenv("CVI_TUNE_MEMORY_GB", "1e-6")
    with pytest.raises(ValueError, match="GB of memory"):
        tune(SpectralClustering(), X, **search)
    monkeypatch.delenv("CVI_TUNE_MEMORY_GB")
    assert tune(SpectralClustering(), X, **search).best_params_ == {"n_clusters": 3}


def test_ranges_widen_for_the_sampler():
    estimator, rows = (
        AgglomerativeClustering(linkage="average"),
        make_grid_blobs(70, 3)[0],
    )
    found = tune(estimator, rows, "silhouette", study=create_study(), n_trials=60)
    assert found.best_params_["n_clusters"] > 42


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_a_partially_fixed_sampler_is_obeyed():
    sampler = optuna.samplers.PartialFixedSampler(
        {"min_samples": 4}, TPESampler(seed=0)
    )
    study = create_study(sampler=sampler)
    found = tune(DBSCAN, X, study=study, n_trials=20)
    assert {params["min_samples"] for params in found.trials_["params"]} == {4}
    assert found.best_params_ == study.best_params


def test_an_infeasible_trial_does_not_win():
    space, study = {"n_clusters": [2, 3, 4]}, create_study()
    objective = Objective(KMeans, X, space=space)

    def forbid_three_clusters(trial):
        score = objective(trial)
        trial.set_constraint("count", float(trial.params["n_clusters"] == 3))
        return score

    study.enqueue_trial({"n_clusters": 3})
    study.optimize(forbid_three_clusters, n_trials=1)
    found = tune(KMeans, X, space=space, study=study)
    assert found.best_params_ == study.best_params != {"n_clusters": 3}
    assert "infeasible" in found.trials_["rejected"][0]


def test_choices_that_depend_on_another_parameter():
    space = {"metric": ["euclidean", "manhattan"], "linkage": "auto", "n_clusters": [3]}
    options = {"space": space, "metric": "euclidean"}
    alone = tune(AgglomerativeClustering, X, **options)
    stored = tune(AgglomerativeClustering, X, study=create_study(), **options)
    assert stored.trials_["params"] == alone.trials_["params"]
    assert stored.trials_["rejected"] == [None] * 7


def test_rejections_are_stored_with_a_code():
    study = tune(DBSCAN, X, space={"eps": [3.0, 1e4]}).study_
    assert study.trials[1].user_attrs["rejection_code"] == "single_cluster"
