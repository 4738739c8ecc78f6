"""Records the programs of this folder, once each however many processes run the tests."""

import fcntl
import os
from pathlib import Path

import pytest
from heap_log import exact_collections
from project import BIN, DEFAULT_JDK, output_of

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="session")
def record(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "analysis"
    folder.mkdir(exist_ok=True)

    def record(program, *arguments, detail="lifetimes"):
        trace = folder / ("-".join([program, detail, *arguments]) + ".qtr")
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "Lives.class").exists():
                sources = [PROGRAMS / "Lives.java", PROGRAMS / "Server.java"]
                output_of(DEFAULT_JDK / "bin/javac", "-d", folder, *sources)
            if not trace.exists():
                java = [DEFAULT_JDK / "bin/java", *exact_collections(trace), "-cp", folder]
                recorder = [BIN / "qtr-record", "-o", trace, "--detail", detail]
                output_of(*recorder, "--", *java, program, *arguments)
        return trace

    return record


@pytest.fixture(scope="session")
def lives(record):
    return record("Lives")


@pytest.fixture(scope="session")
def lives_in_detail(record):
    return record("Lives", detail="uses")
