"""Blend, the default index."""

from cvi_tune.indices.blend.index import Blend, blend_score, blend_terms

__all__ = ["Blend", "blend_score", "blend_terms"]
