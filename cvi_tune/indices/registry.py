"""The indices by name."""

from typing import Any

from cvi_tune._checks import check_choice
from cvi_tune._typing import Data
from cvi_tune.indices.base import Index
from cvi_tune.indices.blend import Blend
from cvi_tune.indices.calinski_harabasz import CalinskiHarabasz
from cvi_tune.indices.davies_bouldin import DaviesBouldin
from cvi_tune.indices.dbcv import Dbcv
from cvi_tune.indices.disco import Disco
from cvi_tune.indices.dsi import Dsi
from cvi_tune.indices.dunn import Dunn
from cvi_tune.indices.rmsstd import Rmsstd
from cvi_tune.indices.s_dbw import SDbw
from cvi_tune.indices.silhouette import Silhouette
from cvi_tune.indices.uncertain_calinski_harabasz import Ufsch, Uosch
from cvi_tune.indices.uncertain_dunn import Ufsdu, Uosdu
from cvi_tune.indices.viasckde import Viasckde

#: A registered index is available in every interface and runs the shared rule tests.
_REGISTERED: list[type[Index]] = [
    Blend,
    Viasckde,
    Silhouette,
    Dunn,
    CalinskiHarabasz,
    Disco,
    Ufsdu,
    Ufsch,
    Uosdu,
    Uosch,
    DaviesBouldin,
    SDbw,
    Dsi,
    Rmsstd,
    Dbcv,
]
INDICES = {index.name: index for index in _REGISTERED}
_DEFAULT_INDEX = "blend"


def find_index(name: str) -> type[Index]:
    """Return the index of that name, resolving ``"auto"``."""
    check_choice("index", name, ["auto", *INDICES])
    return INDICES[_DEFAULT_INDEX if name == "auto" else name]


def get_index_name(index: Any) -> Any:
    """Return the name of a built-in score function, and any other value unchanged."""
    is_builtin = str(getattr(index, "__module__", "")).startswith(f"{__package__}.")
    name = getattr(index, "__name__", "").removesuffix("_score")
    return name if is_builtin and name in INDICES else index


def prepare(X: Data, index: str = "auto", **index_params: Any) -> Index:
    """Precompute an index for ``X``, to score many labellings.

    Parameters
    ----------
    X : array-like, frame, sparse matrix or UncertainData
        The rows that are clustered.
    index : str, default="auto"
        The name of an index, such as ``"viasckde"``.
    **index_params
        The keywords of that index's score function.

    Returns
    -------
    callable
        Maps labels to the value of ``<index>_score(X, labels)``. It is thread-safe,
        and its ``greater_is_better`` gives the index's direction.
    """
    return find_index(index).prepare(X, **index_params)
