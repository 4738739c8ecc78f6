import pytest
import qtrtrace
from project import DEFAULT_JDK, ROOT, output_of
from toy_traces import write_churn, write_tree


@pytest.fixture(scope="session")
def tree(tmp_path_factory):
    return qtrtrace.open(write_tree(tmp_path_factory.mktemp("tree") / "tree.qtr"))


@pytest.fixture(scope="session")
def churn(tmp_path_factory):
    return qtrtrace.open(write_churn(tmp_path_factory.mktemp("churn") / "churn.qtr"))


@pytest.fixture(scope="session")
def shop_command(tmp_path_factory):
    classes = tmp_path_factory.mktemp("shop")
    output_of(DEFAULT_JDK / "bin/javac", "-d", classes, ROOT / "examples/shop/Shop.java")
    return [DEFAULT_JDK / "bin/java", "-cp", classes, "Shop"]
