from pathlib import Path

import pytest

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data_directory():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public benchmark data is not beside the checkout")
    return PUBLIC_DATA
