"""From the caller's data to the input that candidates share, and the scored space."""

from dataclasses import dataclass, replace
from functools import partial

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.preprocessing import OrdinalEncoder

from cvi_tune._typing import Data, FloatArray, IntArray
from cvi_tune.cluster.estimators import clone_with_params, suppress_warnings
from cvi_tune.geometry import Metric
from cvi_tune.geometry.validation import check_features
from cvi_tune.preprocessing.columns import find_empty_rows
from cvi_tune.preprocessing.detection import needs_encoding
from cvi_tune.preprocessing.pipeline import (
    FittedSteps,
    Step,
    convert_to_floats,
    count_rows,
    get_float_type,
    require_squarable,
    take_rows,
)
from cvi_tune.preprocessing.representation import (
    DistanceMatrixTransformer,
    Flattener,
    compare_reshaped,
)
from cvi_tune.preprocessing.tabular import TableEncoder
from cvi_tune.search.config import SearchConfig
from cvi_tune.search.description import describe_value
from cvi_tune.search.leading_steps import FIXED_UNIT_METRICS, select_leading_step
from cvi_tune.search.space.template import EstimatorTemplate
from cvi_tune.uncertain import UncertainData

_PROBE_ROWS = 200
_MANIFOLD_MODULES = ("umap", "pacmap", "trimap", "openTSNE", "sklearn.manifold")


@dataclass(frozen=True)
class PreparedData:
    """The data after the steps that every candidate has in common."""

    #: The leading step and the Pipelines' common steps, with their output.
    shared: FittedSteps
    #: The steps to the space in which every candidate is scored.
    scored: FittedSteps
    #: The scoring metric.
    metric: Metric
    sample_weight: FloatArray | None
    #: How many of each Pipeline's steps ``shared`` covers.
    shared_count: int = 0
    #: The unfitted step that ``scale=`` added, if any.
    leading_steps: tuple[Step, ...] = ()
    #: The precision to which new rows are converted, or None to leave them as they are.
    input_dtype: type | None = None
    #: The rows that are searched, if empty ones were left out.
    active_rows: IntArray | None = None
    #: The clusterers take ``shared.data`` itself, which an index cannot.
    is_raw: bool = False
    is_uncertain: bool = False
    #: ``scored`` ends in a tuned manifold learner or vectoriser, fitted as given.
    has_reference_steps: bool = False

    def clone_leading_steps(self) -> list[Step]:
        """Return unfitted copies of ``leading_steps``."""
        return [
            (name, clone_with_params(step, {})) for name, step in self.leading_steps
        ]


def prepare_data(
    config: SearchConfig,
    X: Data,
    templates: list[EstimatorTemplate],
    sample_weight: FloatArray | None,
) -> PreparedData:
    """Fit the common steps. ``templates`` is empty for ``estimator="auto"``."""
    candidate_metrics = {m for template in templates for m in template.find_metrics()}
    metric = _select_scoring_metric(config, candidate_metrics)
    metrics = {metric, *candidate_metrics}
    common_steps = _find_common_steps(templates)
    base = FittedSteps((), X)
    prepared = PreparedData(base, base, metric, sample_weight, len(common_steps))

    if isinstance(X, UncertainData):
        if any(template.transformers for template in templates):
            raise ValueError("A Pipeline's transformers cannot take UncertainData.")
        step = select_leading_step(config, X, templates, metrics, sample_weight)
        scored = base if step is None else base.append(*step, sample_weight)
        return replace(prepared, scored=scored, is_uncertain=True)

    is_text = isinstance(X, list | tuple) and len(X) and isinstance(X[0], str)
    if is_text and not any(template.transformers for template in templates):
        raise ValueError(
            "X is a list of texts. Pass their embeddings, or a Pipeline that starts "
            "with a vectoriser, such as make_pipeline(TfidfVectorizer(), KMeans())."
        )
    may_be_raw = (
        config.scale in (None, "auto") and metric.name not in FIXED_UNIT_METRICS
    )
    if may_be_raw and is_raw_data(X):
        if handled := _prepare_handled_data(prepared, templates, common_steps):
            return handled
        if config.scale == "auto" and needs_encoding(X):
            prepared = _drop_empty_rows(prepared)

    X, sample_weight = prepared.shared.data, prepared.sample_weight
    step = select_leading_step(config, X, templates, metrics, sample_weight)
    if step is not None:
        prepared = _add_leading_step(prepared, step, templates)
    elif not any(template.transformers for template in templates):
        prepared = replace(prepared, input_dtype=get_float_type(X))
    shared = _append_steps(prepared.shared, common_steps, sample_weight)
    prepared = replace(prepared, shared=shared, scored=shared)
    if reference_steps := _find_reference_steps(templates, len(common_steps)):
        with suppress_warnings():
            scored = _append_steps(shared, reference_steps, sample_weight)
        return replace(prepared, scored=scored, has_reference_steps=True)
    takes_matrix = config.given_metric is None and all(
        template.algorithm.metric_takes_matrix for template in templates
    )
    if takes_matrix and callable(metric.name):
        scored = shared.append("distances", DistanceMatrixTransformer(metric.name))
        metric = Metric("precomputed")
        return replace(prepared, scored=scored, metric=metric, is_raw=True)
    return prepared


def is_raw_data(X: Data) -> bool:
    """Tell whether ``X`` is an array of more than two axes, or a table to encode."""
    return getattr(X, "ndim", 2) > 2 or needs_encoding(X)


def _select_scoring_metric(config: SearchConfig, metrics: set[Metric]) -> Metric:
    if config.given_metric is not None:
        metric_params = (config.index_params or {}).get("metric_params")
        return Metric.from_name(config.given_metric, metric_params)
    if len(metrics) > 1:
        listed = ", ".join(sorted(map(str, metrics)))
        raise ValueError(
            f"The candidates use different metrics ({listed}), whose scores cannot "
            "be compared. Pass metric= to choose the one that scores them all."
        )
    return next(iter(metrics), Metric())


def _find_common_steps(templates: list[EstimatorTemplate]) -> list[Step]:
    """Return the leading transformers that all estimators have and none tunes."""
    count = 0
    # The caller's own objects are compared: copies that hold a function differ.
    for steps in zip(*(template.transformers for template in templates), strict=False):
        pairs = zip(templates, steps, strict=True)
        is_tuned = any(template.tunes_step(name) for template, (name, _) in pairs)
        descriptions = {describe_value(step, by_identity=True) for _, step in steps}
        if is_tuned or len(descriptions) > 1:
            break
        count += 1
    return templates[0].configure_steps().transformers[:count] if count else []


def _find_reference_steps(templates: list[EstimatorTemplate], start: int) -> list[Step]:
    """Return the steps from ``start`` to a common manifold learner or vectoriser.

    Clusters cannot be scored well, or at all, in the input of such a step, so they are
    scored in one reference output instead.
    """
    given = templates[0].transformers if templates else []
    stops = [
        index + 1
        for index, (_, step) in enumerate(given)
        if type(step).__module__.startswith(_MANIFOLD_MODULES)
        or type(step).__name__.endswith("Vectorizer")
    ]
    if not stops:
        return []
    descriptions = {
        describe_value([step for _, step in template.transformers[: stops[-1]]])
        for template in templates
    }
    if len(descriptions) > 1:
        return []
    return templates[0].configure_steps().transformers[start : stops[-1]]


def _append_steps(
    fitted: FittedSteps, steps: list[Step], sample_weight: FloatArray | None
) -> FittedSteps:
    for name, transformer in steps:
        fitted = fitted.append(name, transformer, sample_weight)
    return fitted


def _add_leading_step(
    prepared: PreparedData, step: Step, templates: list[EstimatorTemplate]
) -> PreparedData:
    (name, transformer), X = step, prepared.shared.data
    used_names = {other for t in templates for other, _ in t.transformers}
    while name in used_names:
        name += "_input"
    dtype = None
    if not isinstance(transformer, TableEncoder):
        require_squarable(check_features(X))
        dtype, X = get_float_type(X), convert_to_floats(X)
    shared = FittedSteps((), X).append(name, transformer, prepared.sample_weight)
    steps = ((name, transformer),)
    return replace(prepared, shared=shared, leading_steps=steps, input_dtype=dtype)


def _drop_empty_rows(prepared: PreparedData) -> PreparedData:
    X, weights = prepared.shared.data, prepared.sample_weight
    is_empty = find_empty_rows(X)
    if is_empty.all() or not is_empty.any():
        return prepared
    rows = np.flatnonzero(~is_empty)
    return replace(
        prepared,
        shared=FittedSteps((), take_rows(X, rows)),
        sample_weight=None if weights is None else weights[rows],
        active_rows=rows,
    )


def _prepare_handled_data(
    prepared: PreparedData, templates: list[EstimatorTemplate], common_steps: list[Step]
) -> PreparedData | None:
    """Leave raw data to the caller's estimators; return None if they cannot take it."""
    X, weights = prepared.shared.data, prepared.sample_weight
    try:
        shared = _append_steps(prepared.shared, common_steps, weights)
    except ValueError, TypeError:
        if _accepts_numbers(common_steps, X):
            return None
        raise
    if not is_raw_data(shared.data):
        return replace(prepared, shared=shared, scored=shared)
    if not templates or not all(_accepts_raw_data(t, X) for t in templates):
        _require_complete_categories(templates, X)
        return None

    metric = prepared.metric
    if getattr(shared.data, "ndim", 2) > 2:
        representation = Flattener()
        if callable(metric.name):
            reshaped = partial(compare_reshaped, metric.name, shared.data.shape[1:])
            metric = Metric(reshaped, metric.params)
        elif metric.name not in ("manhattan", "cosine"):
            metric = Metric()  # A name such as "dtw" means nothing to an index.
    elif metric == Metric():
        representation = TableEncoder()
    else:  # Such a metric compares categories for equality.
        representation = OrdinalEncoder(
            handle_unknown="use_encoded_value",
            unknown_value=-1,
            encoded_missing_value=-2,
        )
    scored = shared.append("represent", representation, weights)
    return replace(prepared, shared=shared, scored=scored, metric=metric, is_raw=True)


def _require_complete_categories(templates: list[EstimatorTemplate], X: Data) -> None:
    """Refuse to encode a table for estimators that take all but its missing values."""
    if not templates or any(t.algorithm.class_names for t in templates):
        return
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return
    complete = frame.drop_nulls().to_native()
    if not 0 < count_rows(complete) < len(frame) or not needs_encoding(complete):
        return
    if all(_accepts_raw_data(template, complete) for template in templates):
        raise ValueError(
            f"{templates[0].name} takes this table's categories, but fails on its "
            "missing values. Fill them, for example with fillna('?')."
        )


def _accepts_numbers(steps: list[Step], X: Data) -> bool:
    """Tell whether steps that failed on a raw table work on its encoded form."""
    try:
        encoded = FittedSteps((), X).append("encode", TableEncoder())
        _append_steps(encoded, steps, None)
    except ValueError, TypeError:
        return False
    return True


def _accepts_raw_data(template: EstimatorTemplate, X: Data) -> bool:
    """Fit an estimator on a few raw rows, to see whether it takes them."""
    if template.algorithm.class_names and not template.transformers:
        return False
    while (row_count := count_rows(X)) > _PROBE_ROWS:
        first_half = take_rows(X, np.arange(row_count // 2))
        if is_raw_data(first_half):
            X = first_half
        else:
            X = take_rows(X, np.arange(row_count // 2, row_count))
    transformers, clusterer, _ = template.configure_steps()
    try:
        with suppress_warnings():
            output = _append_steps(FittedSteps((), X), transformers, None).data
            if template.algorithm.class_names:
                return not is_raw_data(output)
            clone_with_params(clusterer, {}).fit_predict(output)
    except Exception:
        return False
    return True
