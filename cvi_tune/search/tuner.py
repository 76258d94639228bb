"""``tune`` and the estimator behind it."""

import copy
import os
import warnings
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any, Self

from optuna.study import Study
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from cvi_tune._typing import Data, FloatArray, IntArray, Params
from cvi_tune.cluster.estimators import Estimator, get_params
from cvi_tune.exceptions import TuningWarning
from cvi_tune.inspection import plots
from cvi_tune.inspection.alternatives import find_alternatives
from cvi_tune.inspection.cluster_table import build_cluster_table
from cvi_tune.inspection.html import format_html
from cvi_tune.inspection.prediction import predict_labels
from cvi_tune.inspection.stability import estimate_stability
from cvi_tune.inspection.summary import format_summary
from cvi_tune.inspection.warnings import collect_warnings
from cvi_tune.plotting import Axes
from cvi_tune.preprocessing.pipeline import split_steps
from cvi_tune.search.alternatives import Alternative
from cvi_tune.search.config import make_config
from cvi_tune.search.progress import show_progress
from cvi_tune.search.result import SearchResult
from cvi_tune.search.runner import SearchRunner
from cvi_tune.search.storage import tuner_state
from cvi_tune.search.storage.schema import apply_stored_options
from cvi_tune.uncertain import UncertainData

_PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(__file__)) + os.sep


class ClusterTuner(ClusterMixin, BaseEstimator):
    """Pick a clusterer's parameters by a validity index, without labels.

    Parameters
    ----------
    estimator : "auto", class, instance, Pipeline, or list of them
        Anything with ``fit_predict``. It is never modified. Given several, the search
        chooses the algorithm too. ``"auto"`` compares clusterers that suit the data.
    index : str or callable, default="auto"
        The name of an index, or a function ``(X, labels) -> float`` for which larger
        is better and which chooses its own metric. ``"auto"`` is ``"blend"``.
    index_params : dict, optional
        The index's keyword arguments.
    space : dict or list of dict, optional
        By default, the class's documented parameters with ranges from the data. A dict
        searches exactly its keys, each a list of values, a ``(low, high)`` tuple, an
        Optuna distribution or ``"auto"``. Several estimators take one dict, or None,
        each.
    n_trials : int, optional
        The most candidates to try in this call. By default, all of a space of lists,
        and otherwise from 20 to 400 for each estimator, according to their cost.
    timeout : float, optional
        Seconds, counted from the call, after which the search stops and defers the
        refit. If no candidate has finished on large data, the result is from a sample.
    n_clusters_range : tuple of int, optional
        The least and the most clusters that the winner may have.
    max_noise : float, optional
        The largest fraction of rows that the winner may label as noise.
    allow_degenerate : bool, default=False
        Accept one dominant cluster beside a few stray rows, which most published
        indices overrate. It has no effect on ``"blend"`` or on a function.
    metric : str or callable, optional
        The scoring metric. By default it is the candidates' own. ``"precomputed"``
        also tells the candidates that ``X`` holds distances. With
        ``estimator="auto"``, it is the candidates' metric too.
    scale : {"auto", "minmax", "standard", "robust"} or None, default="auto"
        ``"auto"`` applies :class:`TableEncoder` to a table with text, categories, dates
        or missing values that the estimator does not handle, and with
        ``estimator="auto"`` also to numeric columns in different units. The others
        scale numeric columns. After either, ``best_estimator_`` is a Pipeline.
    n_restarts : int, default=1
        Rank a randomised clusterer's candidates by their mean score over this many
        seeds. The winner is its best restart.
    refit : bool, default=True
        Fit ``best_estimator_``. Where the search already has its labels, that fit runs
        when the attribute is first used. With False it stays unfitted.
    n_jobs : int, optional
        How many fits to run at once, through joblib. It does not change the result.
    random_state : int, RandomState or None, default=0
        Seeds the search, and the estimators that have no seed. A resumed study keeps
        the seed that it began with.
    progress : bool or "auto", default="auto"
        Show a progress bar. ``"auto"`` does so on a long search, in a terminal or a
        notebook.

    Attributes
    ----------
    best_params_ : dict
        The winner's searched parameters, and any that were derived from the data.
    best_score_ : float
        Its score. An index for which smaller is better is negated. With
        ``known_labels``, it includes the agreement with them.
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster. Negative labels are noise.
    index_ : str or callable
        The index, with ``"auto"`` resolved.
    index_params_ : dict
        Its parameters, with automatic values resolved.
    study_ : optuna.Study
        Every trial. After a migration, this is the successor of the given study.
    trials_ : dict
        Columns for ``pandas.DataFrame``, with a row per distinct candidate:
        ``estimator``, ``params``, ``score``, ``n_clusters``, ``noise_fraction``, and
        ``rejected``, which is the reason or None.
    n_features_in_ : int
        The number of columns seen.
    feature_names_in_ : ndarray of str
        Their names, if ``X`` was a frame.
    """

    def __init__(
        self,
        estimator: Estimator,
        index: str | Callable[..., float] = "auto",
        *,
        index_params: Params | None = None,
        space: Params | list[Params | None] | None = None,
        n_trials: int | None = None,
        timeout: float | None = None,
        n_clusters_range: tuple[int, int] | None = None,
        max_noise: float | None = None,
        allow_degenerate: bool = False,
        metric: str | Callable[..., float] | None = None,
        scale: str | None = "auto",
        n_restarts: int = 1,
        refit: bool = True,
        n_jobs: int | None = None,
        random_state: Any = 0,
        progress: bool | str = "auto",
    ) -> None:
        self.estimator = estimator
        self.index = index
        self.index_params = index_params
        self.space = space
        self.n_trials = n_trials
        self.timeout = timeout
        self.n_clusters_range = n_clusters_range
        self.max_noise = max_noise
        self.allow_degenerate = allow_degenerate
        self.metric = metric
        self.scale = scale
        self.n_restarts = n_restarts
        self.refit = refit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(
        self,
        X: Data,
        y: None = None,
        *,
        known_labels: Data = None,
        sample_weight: Data = None,
        study: Study | None = None,
    ) -> Self:
        """Search, and keep the winner. Ctrl-C ends the search with the best so far.

        Parameters
        ----------
        X : array-like, frame, sparse matrix or UncertainData
            The rows to cluster. They are never modified.
        y : None
            Ignored, so that a Pipeline cannot leak its target. See ``known_labels``.
        known_labels : array-like of shape (n_samples,), optional
            The class of some rows, and a negative number, None or NaN for the others.
            The agreement on those rows is added to each score, with more weight for
            more rows. Clusterers never see them.
        sample_weight : array-like of shape (n_samples,), optional
            A row of weight 3 counts as three copies of it. An estimator, step or
            index that cannot take weights is refused.
        study : optuna.Study, optional
            A maximising study to run in or to resume.

        Returns
        -------
        ClusterTuner
            This tuner, fitted.

        Raises
        ------
        NoValidCandidateError
            If no candidate is valid. The message counts the reasons.

        Warns
        -----
        TuningWarning
            For each sign that the winner is unreliable.
        """
        if self.n_trials is not None:
            check_scalar(self.n_trials, "n_trials", Integral, min_val=1)
        if self.timeout is not None:
            check_scalar(
                self.timeout, "timeout", Real, min_val=0, include_boundaries="neither"
            )
        config = apply_stored_options(make_config(self.get_params(deep=False)), study)
        if not isinstance(X, UncertainData):
            # On a copy: invalid names must not cost a search, nor a failed one leave
            # the tuner looking fitted.
            validate_data(copy.copy(self), X, skip_check_array=True)
        with show_progress(self.progress) as progress_bar:
            runner = SearchRunner(
                config,
                self.n_trials,
                self.timeout,
                self.refit,
                self.n_jobs,
                progress_bar,
            )
            output = runner.run(X, known_labels, sample_weight, study)
            messages = output.messages + collect_warnings(output.searched, config)
        if not isinstance(X, UncertainData):
            validate_data(self, X, skip_check_array=True)
        self.study_ = output.study
        self._store_result(output.result, messages)
        for message in messages:
            warnings.warn(
                message, TuningWarning, skip_file_prefixes=(_PACKAGE_DIRECTORY,)
            )
        return self

    def _store_result(self, result: SearchResult, messages: list[str]) -> None:
        self.best_params_ = dict(result.winner.params)
        self.best_score_ = result.winner.score
        self.labels_ = result.expand_labels(result.winner.labels)
        self.index_ = result.index
        self.index_params_ = result.index_params
        self.trials_ = result.trials
        self._summary = format_summary(result, messages)
        self._result = result.copy_without_caches()

    def _get_result(self) -> SearchResult:
        check_is_fitted(self)
        return self._result

    @property
    def best_estimator_(self) -> Estimator:
        """The winner, as an instance of the caller's own class.

        A clone of it, fitted on the same ``X``, gives ``labels_``, unless a timeout
        limited the search to a sample. Its own fit may run on the first access; see
        ``refit``.
        """
        return self._get_result().model.get_estimator()

    def predict(self, X: Data) -> IntArray:
        """Assign new rows to the winner's clusters.

        This is the winner's own ``predict`` where that agrees with ``labels_``, and
        otherwise a vote of the nearest training rows. If the clusterer has noise, a
        row far from every cluster gets -1.

        Parameters
        ----------
        X : array-like, frame, sparse matrix or UncertainData
            Rows with the columns and units seen in ``fit``. After a precomputed fit,
            their distances to the training rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            Each row's cluster.
        """
        return predict_labels(self._get_result(), X)

    def summary(self) -> str:
        """Return the winner, its clusters, the ranges searched and the rejections."""
        check_is_fitted(self)
        return self._summary

    def alternatives(self, n: int = 3) -> list[Alternative]:
        """Return good clusterings that really differ from the winner and each other.

        Parameters
        ----------
        n : int, default=3
            The most to return. The best with fewer clusters than the winner and the
            best with more are among them, where the search found any. Fits of
            an earlier run in the same study are not: a study holds no labels.

        Returns
        -------
        list of Alternative
            Best first.
        """
        result = self._get_result()
        return [
            option._replace(labels=result.expand_labels(option.labels))
            for option in find_alternatives(result, n)
        ]

    def describe_clusters(self, X: Data = None) -> dict[str, Any]:
        """Return a table of what distinguishes each cluster.

        Parameters
        ----------
        X : array-like or frame, optional
            Other columns of the same rows to describe by. By default, the data that
            was passed to ``fit``.

        Returns
        -------
        dict
            Columns for ``pandas.DataFrame``, with a row per cluster: ``cluster``,
            ``size``, ``description``, in the units of ``X``, and ``typical_rows``,
            which holds row indices.
        """
        return build_cluster_table(self._get_result(), X)

    def estimate_stability(self, n_resamples: int = 20) -> FloatArray:
        """Estimate how well each cluster survives resampling.

        The winner's parameters, adjusted for the sample's size, are applied to random
        subsets of the rows. The search's seed fixes the subsets.

        Parameters
        ----------
        n_resamples : int, default=20
            The number of subsets.

        Returns
        -------
        ndarray of shape (n_clusters,)
            Each cluster's mean best Jaccard index, from 0 to 1, in ascending order of
            label. Below about 0.7, a cluster depends on the sample.
        """
        result = self._get_result()
        check_scalar(n_resamples, "n_resamples", Integral, min_val=1)
        return estimate_stability(result, n_resamples, result.seed)

    def plot(
        self, params: str | Sequence[str] | None = None, *, ax: Axes = None
    ) -> Axes:
        """Plot the score over the winning estimator's parameters.

        Parameters
        ----------
        params : str or pair of str, optional
            One or two names from ``best_params_``. By default, the two that took the
            most values.
        ax : matplotlib.axes.Axes, optional
            Where to draw.

        Returns
        -------
        matplotlib.axes.Axes
            The plot, with the winner marked.
        """
        return plots.plot_scores(self._get_result(), params, ax)

    def plot_clusters(self, *, ax: Axes = None) -> Axes:
        """Plot the winning clustering, projected if there are over two features.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw.

        Returns
        -------
        matplotlib.axes.Axes
            The plot, of at most 20,000 rows. Noise is grey.
        """
        return plots.plot_clusters(self._get_result(), ax)

    def plot_samples(self, *, ax: Axes = None) -> Axes:
        """Plot each row's score, by cluster.

        The scores are the search's index's if that is a mean over rows, and otherwise
        silhouettes. Beyond 20,000 rows, a sample is scored as if it were the data.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw.

        Returns
        -------
        matplotlib.axes.Axes
            The plot.
        """
        return plots.plot_samples(self._get_result(), ax)

    def plot_alternatives(
        self, n: int = 2, *, ax: Sequence[Axes] | None = None
    ) -> list[Axes]:
        """Plot the winner and its alternatives side by side.

        Parameters
        ----------
        n : int, default=2
            The most alternatives to show.
        ax : sequence of matplotlib.axes.Axes, optional
            Where to draw: one for the winner, and ``n`` more.

        Returns
        -------
        list of matplotlib.axes.Axes
            The panels that were drawn, the winner's first.
        """
        return plots.plot_alternatives(self._get_result(), n, ax)

    def plot_levels(self, n: int = 5, *, ax: Axes = None) -> Axes:
        """Plot how the clusters split, from coarse clusterings to fine ones.

        Parameters
        ----------
        n : int, default=5
            The most levels to show: the winner, and the best clusterings with clearly
            different numbers of clusters.
        ax : matplotlib.axes.Axes, optional
            Where to draw.

        Returns
        -------
        matplotlib.axes.Axes
            The plot, with the winner marked.
        """
        return plots.plot_levels(self._get_result(), n, ax)

    def plot_profiles(self, X: Data = None, *, ax: Axes = None) -> Axes:
        """Plot how each cluster differs from all rows, by column.

        Parameters
        ----------
        X : array-like or frame, optional
            As for :meth:`describe_clusters`.
        ax : matplotlib.axes.Axes, optional
            Where to draw.

        Returns
        -------
        matplotlib.axes.Axes
            The plot, of the largest clusters and the most distinctive columns.
        """
        return plots.plot_profiles(self._get_result(), X, ax)

    def _repr_html_inner(self) -> str:
        # scikit-learn's hook behind _repr_html_.
        if not hasattr(self, "_result"):
            return super()._repr_html_inner()
        return format_html(self._summary, self.describe_clusters())

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        if not hasattr(self, "_result"):
            return super()._repr_mimebundle_(**kwargs)
        return {"text/plain": self._summary, "text/html": self._repr_html_inner()}

    def __getstate__(self) -> Params:
        return vars(self) | {tuner_state.VERSION_KEY: tuner_state.STATE_VERSION}

    def __setstate__(self, state: Params) -> None:
        self.__dict__.update(tuner_state.migrate_state(state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        is_list = isinstance(self.estimator, list | tuple)
        estimators = self.estimator if is_list else [self.estimator]
        clusterers = [
            split_steps(e)[1][1] for e in estimators if not isinstance(e, str)
        ]
        metrics = [self.metric, *(get_params(c).get("metric") for c in clusterers)]
        tags.input_tags.pairwise = "precomputed" in metrics
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = tags.input_tags.string = self.scale == "auto"
        return tags


def tune(
    estimator: Estimator,
    X: Data,
    index: str | Callable[..., float] = "auto",
    *,
    known_labels: Data = None,
    sample_weight: Data = None,
    study: Study | None = None,
    **options: Any,
) -> ClusterTuner:
    """Choose a clusterer's parameters for ``X``, without labels.

    Parameters
    ----------
    estimator : "auto", class, instance, Pipeline, or list of them
        Anything with ``fit_predict``. ``"auto"`` chooses the clusterer too.
    X : array-like, frame, sparse matrix or UncertainData
        The rows to cluster.
    index : str or callable, default="auto"
        The validity index that ranks the candidates.
    known_labels, sample_weight, study : optional
        As for :meth:`ClusterTuner.fit`.
    **options
        The other parameters of :class:`ClusterTuner`.

    Returns
    -------
    ClusterTuner
        Fitted: see its ``best_params_``, ``labels_`` and ``best_estimator_``.
    """
    tuner = ClusterTuner(estimator, index, **options)
    return tuner.fit(
        X, known_labels=known_labels, sample_weight=sample_weight, study=study
    )
