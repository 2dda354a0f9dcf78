import os

import pytest

# A machine without an adapter fails the tests, instead of running them on the reference backend.
os.environ.setdefault("GRIDWIND_DEVICE", "gpu")


@pytest.fixture(scope="session", autouse=True)
def empty_gt4py_cache(tmp_path_factory):
    from gt4py.cartesian import config

    config.cache_settings["root_path"] = str(tmp_path_factory.mktemp("gt4py"))
