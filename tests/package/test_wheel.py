"""The Python package as others install it. This builds the last commit, not the working tree."""

import os
import sys

import pytest
from project import DEFAULT_JDK, ROOT, output_of

RECORD_AND_QUERY = """
import sys, qtrtrace
assert qtrtrace.__file__.startswith(sys.prefix)
assert qtrtrace.JAR.is_file()
trace = qtrtrace.record([sys.argv[1], "-cp", ".", "Shop", "100"], force=True, capture_output=True)
print(trace.types(type="Shop$Request")["objects"][0])
"""


def install_and_use(requirement, venv, environment):
    options = {"cwd": venv.parent, "env": environment}
    output_of(sys.executable, "-m", "venv", venv)
    output_of(venv / "bin/pip", "install", requirement, timeout=3600, **options)
    java = DEFAULT_JDK / "bin/java"
    assert output_of(venv / "bin/python", "-c", RECORD_AND_QUERY, java, **options) == "100\n"
    output_of(venv / "bin/qtr-record", "--force", "--", java, "-cp", ".", "Shop", 70, **options)
    question = ["types", "run.qtr", "--type", "Shop$Request", "--format", "csv"]
    assert "Shop$Request,70," in output_of(venv / "bin/qtr-replay", *question, **options)


@pytest.mark.long
def test_from_git_and_from_a_repaired_wheel(tmp_path):
    output_of(DEFAULT_JDK / "bin/javac", "-d", tmp_path, ROOT / "examples/shop/Shop.java")
    environment = os.environ | {"PIP_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": ""}
    commit = output_of("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    install_and_use(f"git+{ROOT.as_uri()}@{commit}", tmp_path / "from-git", environment)

    # pip keeps the wheel that it built from a commit, which saves building another.
    built = next((tmp_path / "cache").rglob("qtrtrace-*.whl"))
    output_of("auditwheel", "repair", built, "--wheel-dir", tmp_path)
    venv = tmp_path / "from-wheel"
    install_and_use(next(tmp_path.glob("qtrtrace-*manylinux*.whl")), venv, environment)
    for library in ("libqtrtrace.so", "libqtr_agent.so"):
        linked = output_of("ldd", next(venv.rglob(library))).splitlines()
        needed = [line for line in linked if "capnp" in line or "absl" in line]
        assert needed
        assert all(str(venv) in line for line in needed)
