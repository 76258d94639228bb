"""Run your own Optuna study: with one objective, then trading score against noise."""

import optuna
from sklearn.cluster import DBSCAN, HDBSCAN
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

import cvi_tune

optuna.logging.set_verbosity(optuna.logging.WARNING)
X, truth = make_moons(1000, noise=0.08, random_state=0)

objective = cvi_tune.Objective(HDBSCAN, X)
sampler = optuna.samplers.TPESampler(seed=0)
study = optuna.create_study(direction="maximize", sampler=sampler)
study.optimize(objective, n_trials=50)
labels = objective.estimator(study.best_params).fit_predict(X)
print(study.best_params)
print(f"Agreement with the truth: {adjusted_rand_score(truth, labels):.2f}")

clustered_only = cvi_tune.Objective(
    DBSCAN, X, "silhouette", index_params={"noise": "drop"}
)
study = optuna.create_study(directions=["maximize", "minimize"], sampler=sampler)
study.optimize(lambda t: (clustered_only(t), t.user_attrs["noise_fraction"]), 50)
for score, noise in sorted({tuple(trial.values) for trial in study.best_trials}):
    print(f"silhouette {score:.2f} at {noise:.0%} noise")
