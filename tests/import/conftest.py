from pathlib import Path

import pytest
from importing import HERE
from project import DEFAULT_JDK, output_of


@pytest.fixture(scope="session")
def programs(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The class path of the Java programs in this folder."""
    classes = tmp_path_factory.mktemp("programs")
    javac = DEFAULT_JDK / "bin/javac"
    output_of(javac, "-source", 8, "-target", 8, "-d", classes, *HERE.glob("*.java"))
    return classes
