"""Use an index in scikit-learn's own search."""

from sklearn.cluster import DBSCAN
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV

import cvi_tune

X, truth = make_moons(1000, noise=0.06, random_state=0)
search = GridSearchCV(
    DBSCAN(),
    {"eps": [0.04, 0.08, 0.16], "min_samples": [3, 5, 10]},
    scoring=cvi_tune.make_scorer("viasckde"),
    cv=cvi_tune.FullData(),
).fit(X)
labels = search.best_estimator_.labels_
print(search.best_params_, search.best_score_)
print(f"Agreement with the truth: {adjusted_rand_score(truth, labels):.2f}")
