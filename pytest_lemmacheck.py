"""lemmacheck's pytest plugin. It imports `verify` only once it meets a lemma, so other runs are as before."""

import ast
import re
import tempfile
import uuid
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pytest

_IMPORTS = re.compile(rb"^(from|import) verify\b", re.MULTILINE)
_SHARED = pytest.StashKey[Path]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lemmacheck")
    group.addoption("--verify-algorithm", metavar="A", help="check this algorithm: see `verify run --help`")
    group.addoption("--verify-profile", choices=["quick", "standard", "deep"], help="how much to run")
    group.addoption("--verify-seed", type=int, metavar="N", help="fixes every instance and draw")
    group.addoption(
        "--verify-baseline", metavar="FILE", help="also compare with this baseline, as `verify gate` does"
    )
    group.addoption(
        "--verify-out", default="reports", metavar="DIR", help="the folder for results.json and the report"
    )


def _is_ours(folder: Path) -> bool:
    """A project may have a `verify` of its own."""
    spec = None if (folder / "verify.py").exists() else find_spec("verify")
    return (
        spec is not None
        and spec.origin is not None
        and Path(spec.origin).with_name("pytest_front.py").exists()
    )


def _states_lemma(code: bytes) -> bool:
    """Whether a variable at the top of a file is made with `Lemma`. Loading reports any syntax error."""
    try:
        values = [
            x.value for x in ast.parse(code).body if isinstance(x, ast.Assign | ast.AnnAssign) and x.value
        ]
    except (SyntaxError, ValueError):
        return True
    return any(
        getattr(x, "id", getattr(x, "attr", "")) == "Lemma" for value in values for x in ast.walk(value)
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".py" or file_path.name == "conftest.py":
        return None
    try:
        code = file_path.read_bytes()
    except OSError:
        return None
    if b"Lemma" in code and _IMPORTS.search(code) and _states_lemma(code) and _is_ours(file_path.parent):
        from verify.pytest_front import LemmaFile

        return LemmaFile.from_parent(parent, path=file_path)
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Collector, name: str, obj: object) -> pytest.Collector | None:
    if (type(obj).__module__, type(obj).__name__) == ("verify.api", "Checks"):
        from verify.pytest_front import AgentChecks

        return AgentChecks.from_parent(collector, name=name, checks=obj)
    return None


def shared_folder(config: pytest.Config) -> Path:
    """Where xdist's workers and its controller meet. It is made only when a campaign runs."""
    if _SHARED not in config.stash:
        inherited = getattr(config, "workerinput", {}).get("lemmacheck")
        config.stash[_SHARED] = Path(
            inherited or Path(tempfile.gettempdir(), f"lemmacheck-{uuid.uuid4().hex}")
        )
    return config.stash[_SHARED]


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["lemmacheck"] = str(shared_folder(node.config))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    if session.config.getoption("verify_baseline") is not None or any(
        hasattr(x, "lemma_entry") for x in items
    ):
        from verify.pytest_front import arrange

        arrange(session, items)


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    """Not in xdist's workers: the first to finish would clear the folder that another is waiting in."""
    if not hasattr(config, "workerinput") and _SHARED in config.stash and config.stash[_SHARED].exists():
        from verify.pytest_front import summarise

        summarise(terminalreporter, config.stash[_SHARED])
