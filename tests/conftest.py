import os

import pytest


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and os.environ.get("QTRTRACE_LONG") != "1":
        pytest.skip("runs with tools/check --long")
