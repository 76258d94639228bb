"""A search configuration bound to its data."""

from dataclasses import replace
from typing import Any

from cvi_tune._memo import Memo
from cvi_tune._typing import Data
from cvi_tune.cluster.estimators import Estimator, is_weighted_clusterer
from cvi_tune.exceptions import NoValidCandidateError
from cvi_tune.geometry.validation import check_weights
from cvi_tune.preprocessing.pipeline import count_rows, require_squarable
from cvi_tune.search.config import SearchConfig
from cvi_tune.search.constraints import Constraints
from cvi_tune.search.evaluation.evaluator import Evaluator
from cvi_tune.search.evaluation.known_labels import parse_known_labels
from cvi_tune.search.evaluation.scorer import PartitionScorer
from cvi_tune.search.portfolio import make_estimator, select_portfolio
from cvi_tune.search.preparation import prepare_data
from cvi_tune.search.space.estimator_space import EstimatorSearchSpace
from cvi_tune.search.space.search_space import SearchSpace
from cvi_tune.search.space.template import EstimatorTemplate
from cvi_tune.uncertain import UncertainData


class SearchProblem:
    """Builds the parts of a search: prepared data, scorer, space and evaluator."""

    def __init__(
        self,
        config: SearchConfig,
        X: Data,
        known_labels: Data = None,
        sample_weight: Data = None,
    ) -> None:
        self.config, self.X = config, X
        self.constraints = Constraints(config.n_clusters_range, config.max_noise)
        if sample_weight is not None:
            sample_weight = check_weights(sample_weight, count_rows(X))
        self._is_precomputed = (
            isinstance(X, UncertainData) or config.given_metric == "precomputed"
        )
        templates = []
        if not config.is_automatic:
            templates = self._make_templates(config.estimator, config.space)
        if sample_weight is not None:
            _require_weighted_clusterers(templates)

        self.prepared = prepared = prepare_data(config, X, templates, sample_weight)
        self.known_labels = None
        if known_labels is not None:
            self.known_labels = parse_known_labels(
                known_labels, count_rows(X), prepared.active_rows
            )
        self.scorer = PartitionScorer(
            prepared.scored.data,
            config.index,
            config.index_params or {},
            prepared.metric,
            constraints=self.constraints,
            sample_weight=prepared.sample_weight,
            known_labels=self.known_labels,
            allow_degenerate=config.allow_degenerate,
        )
        geometry = self.scorer.geometry
        if geometry.metric.name != "precomputed":
            require_squarable(geometry.native_data)
            if geometry.count_distinct() == 1:
                raise NoValidCandidateError("All the rows of X are identical.")

        if config.is_automatic:
            portfolio = config.portfolio or select_portfolio(
                geometry, prepared.sample_weight, prepared.is_uncertain
            )
            self.config = replace(config, portfolio=portfolio)
            estimators = [make_estimator(name, geometry.metric) for name in portfolio]
            templates = self._make_templates(estimators, None)
        self.templates = templates
        memo = Memo()
        self.space = SearchSpace(
            [
                EstimatorSearchSpace(
                    template, prepared, geometry, self.constraints, memo
                )
                for template in templates
            ]
        )
        self.evaluator = Evaluator(self.space, self.scorer, config.n_restarts)

    def _make_templates(
        self, estimator: Estimator, space: Any
    ) -> list[EstimatorTemplate]:
        is_list = isinstance(estimator, list | tuple)
        estimators = list(estimator) if is_list else [estimator]
        if not estimators:
            raise ValueError("estimator is an empty list.")
        spaces = list(space) if isinstance(space, list | tuple) else [space]
        if space is None:
            spaces *= len(estimators)
        if len(spaces) != len(estimators):
            raise ValueError(
                f"space must hold one dict, or None, for each of the {len(estimators)} "
                f"estimators; it holds {len(spaces)}."
            )
        return [
            EstimatorTemplate(
                member, member_space, self._is_precomputed, self.config.seed
            )
            for member, member_space in zip(estimators, spaces, strict=True)
        ]


def _require_weighted_clusterers(templates: list[EstimatorTemplate]) -> None:
    for template in templates:
        if not is_weighted_clusterer(template.clusterer):
            raise ValueError(
                f"{template.name} does not take sample_weight. DBSCAN, KMeans and "
                "estimator='auto' do; otherwise repeat the rows."
            )
