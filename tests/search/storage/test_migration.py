"""Studies that earlier commits wrote open whole, and resume."""

import gzip

import numpy as np
import optuna
import pytest
from optuna.distributions import CategoricalDistribution
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState, create_trial
from sklearn.cluster import KMeans

from cvi_tune import (
    Objective,
    TuningWarning,
    blend_score,
    dbcv_score,
    migrate_study,
    tune,
)
from cvi_tune.indices.blend import Blend
from tests.fixtures.write_fixtures import DIRECTORY, STUDIES, TRUTH, X


@pytest.fixture(params=["format1", "format2"])
def storage(request, tmp_path):
    path = tmp_path / "studies.log"
    compressed = (DIRECTORY / f"studies_{request.param}.log.gz").read_bytes()
    path.write_bytes(gzip.decompress(compressed))
    return JournalStorage(JournalFileBackend(str(path)))


def load_study(storage, name):
    sampler = optuna.samplers.TPESampler(seed=0)
    return optuna.load_study(study_name=name, storage=storage, sampler=sampler)


@pytest.mark.parametrize("name", sorted(STUDIES.keys() - {"blend"}))
def test_a_study_of_an_unchanged_index_resumes_in_place(storage, name):
    study = load_study(storage, name)
    old_trials, old_attributes = study.trials, study.user_attrs
    result = tune(X=X, study=study, n_trials=8, **STUDIES[name])
    assert result.study_ is study
    assert study.trials[:8] == old_trials
    assert study.user_attrs == old_attributes
    assert len(study.trials) == 16
    assert result.best_score_ == pytest.approx(study.best_value)
    assert result.labels_.max() + 1 == study.best_trial.user_attrs["n_clusters"]

    study.optimize(Objective(X=X, **STUDIES[name]), n_trials=3)
    assert migrate_study(study, X=X, **STUDIES[name]) is study


def test_tune_resumes_the_successor_of_an_older_blend(storage):
    study = load_study(storage, "blend")
    old_trials, old_attributes = study.trials, study.user_attrs
    with pytest.warns(TuningWarning, match="migrated to 'blend-blend-v"):
        result = tune(X=X, study=study, n_trials=4, **STUDIES["blend"])
    assert (study.trials, study.user_attrs) == (old_trials, old_attributes)

    successor = result.study_
    assert successor.user_attrs["cvi_tune"]["index_version"] == Blend.version
    assert successor.user_attrs["note"] == old_attributes["note"]
    assert [t.params for t in successor.trials[:8]] == [t.params for t in old_trials]
    assert len(successor.trials) == 12
    objective = Objective(X=X, **STUDIES["blend"])
    for trial in successor.get_trials(states=[TrialState.COMPLETE]):
        labels = objective.estimator(trial.params).fit_predict(X)
        assert trial.value == pytest.approx(blend_score(X, labels))


def test_migrating_twice_finds_one_successor(storage):
    study = load_study(storage, "blend")
    objective = Objective(X=X, **STUDIES["blend"])
    with pytest.raises(ValueError, match=r"cvi_tune\.migrate_study\(study"):
        objective(study.ask())
    study.enqueue_trial({"estimator": "KMeans", "KMeans__n_clusters": 7})
    first, second = (migrate_study(study, X=X, **STUDIES["blend"]) for _ in range(2))
    assert first.study_name == second.study_name != study.study_name
    assert len(second.trials) == len(study.trials)
    second.optimize(objective, n_trials=1)
    assert second.trials[-1].user_attrs["n_clusters"] == 7


def test_the_study_of_another_search_is_not_migrated(storage):
    with pytest.raises(ValueError, match="different data"):
        migrate_study(load_study(storage, "blend"), X=X + 1, **STUDIES["blend"])


def test_one_objective_of_several_is_migrated(storage):
    study = optuna.create_study(directions=["minimize", "maximize"])
    study.set_user_attr("cvi_tune", load_study(storage, "blend").user_attrs["cvi_tune"])
    trial = create_trial(
        values=[7.0, 0.123],
        params={"n_clusters": 3},
        distributions={"n_clusters": CategoricalDistribution([2, 3])},
        user_attrs={"n_clusters": 3, "noise_fraction": 0.0},
    )
    study.add_trial(trial)
    space = {"n_clusters": [2, 3]}
    with pytest.raises(ValueError, match="objective_index"):
        migrate_study(study, KMeans, X, space=space)
    successor = migrate_study(study, KMeans, X, space=space, objective_index=1)
    np.testing.assert_allclose(successor.trials[0].values, [7, blend_score(X, TRUTH)])
    second = migrate_study(successor, KMeans, X, "dbcv", space=space, objective_index=0)
    expected = [dbcv_score(X, TRUTH), blend_score(X, TRUTH)]
    np.testing.assert_allclose(second.trials[0].values, expected)


def test_a_study_of_a_later_index_version_is_refused():
    study = tune(KMeans, X, n_trials=3).study_
    attributes = study.user_attrs["cvi_tune"] | {"index_version": Blend.version + 1}
    study.set_user_attr("cvi_tune", attributes)
    with pytest.raises(ValueError, match="Upgrade"):
        tune(KMeans, X, study=study)
