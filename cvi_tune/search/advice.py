"""What to change when a search has no valid candidate, or a poor one."""

from collections.abc import Collection

from cvi_tune.exceptions import NoValidCandidateError
from cvi_tune.geometry import Geometry
from cvi_tune.search.rejection import ADVICE, RejectionCode, count_rejections
from cvi_tune.search.trial import TrialResult

EARTH_RADIUS_METERS = 6_371_000
_LISTED_REASONS = 5
_HIGH_DIMENSIONAL_FEATURES = 30


def get_embedding_advice(geometry: Geometry) -> str:
    """Name the methods that work where density clusterers fail, or return ``""``."""
    feature_count = geometry.native_data.shape[1]
    if (
        geometry.metric.name == "precomputed"
        or feature_count < _HIGH_DIMENSIONAL_FEATURES
    ):
        return ""
    return (
        f"Density clusterers often fail on {feature_count} features. Use "
        "tune('auto', X) or tune(cvi_tune.Leiden, X), or reduce the features first, "
        "as in make_pipeline(UMAP(n_components=5), HDBSCAN())."
    )


def make_no_candidate_error(
    results: Collection[TrialResult], geometry: Geometry
) -> NoValidCandidateError:
    """Return the error that counts the reasons for rejection and gives advice."""
    rejections = [result.rejection for result in results if result.rejection]
    counts = count_rejections(rejection.message for rejection in rejections)
    lines = [f"None of the {len(results)} candidates is valid:"]
    lines += [f"  {count} x {message}" for message, count in counts[:_LISTED_REASONS]]

    codes = {rejection.code for rejection in rejections}
    lines += dict.fromkeys(text for code, text in ADVICE.items() if code in codes)
    too_noisy = [
        result.noise_fraction
        for result in results
        if result.rejection and result.rejection.code == RejectionCode.TOO_MUCH_NOISE
    ]
    if too_noisy:
        lines.append(
            f"Raise max_noise to at least {min(too_noisy):.3g}, the least noise that "
            "two or more clusters reached, or try another clusterer."
        )
    if any(result.noise_fraction > 0 for result in results):
        lines.append(get_embedding_advice(geometry))
    if geometry.metric.name == "haversine":
        lines.append(
            "Haversine distances such as eps are in radians: divide metres by "
            f"{EARTH_RADIUS_METERS:,}."
        )
    return NoValidCandidateError("\n".join(filter(None, lines)))
