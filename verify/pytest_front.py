"""The pytest front: an item for each lemma. One process runs the campaign, and the items read their verdicts."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from filelock import FileLock

from pytest_lemmacheck import shared_folder
from verify import terminal
from verify.api import Checks, Request
from verify.campaign.cases import plan
from verify.campaign.catalogue import Entry, in_file, select
from verify.errors import InputError
from verify.progress import progress
from verify.results import Results
from verify.storage import write_text

_RESULTS = pytest.StashKey[dict[str, Results | str]]()  # by campaign: its results, or why it could not run
_OPTIONS = ("algorithm", "profile", "seed", "out")
_CATALOGUE = "lemmas"  # the campaign of all lemma files; each `verify.checks` has its own


class _Collector(pytest.Collector):
    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException]) -> Any:
        return str(excinfo.value) if isinstance(excinfo.value, InputError) else super().repr_failure(excinfo)


class LemmaFile(_Collector, pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        for entry in in_file(os.path.relpath(self.path, self.config.invocation_params.dir)):
            entry = replace(entry, named=not entry.listed)
            yield LemmaItem.from_parent(self, name=entry.id, entry=entry, campaign=_CATALOGUE, options={})


class AgentChecks(_Collector):
    def __init__(self, *, checks: Checks, **others: Any):
        super().__init__(**others)
        self.checks = checks

    def collect(self) -> Iterator[pytest.Item]:
        own = {"algorithm": self.checks.algorithm, **self.checks.options}
        own.setdefault("out", Path(self.config.getoption("verify_out"), self.path.stem, self.name))
        request = _request(self.config, own)
        for entry in plan(select(self.checks.lemmas), request.settings, request.subject, request.mdp).entries:
            yield LemmaItem.from_parent(self, name=entry.id, entry=entry, campaign=self.nodeid, options=own)


class _Item(pytest.Item):
    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, pytest.fail.Exception):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class LemmaItem(_Item):
    def __init__(self, *, entry: Entry, campaign: str, options: dict[str, Any], **others: Any):
        super().__init__(**others)
        self.lemma_entry, self.campaign, self.options = entry, campaign, options
        self.extra_keyword_matches.update(
            filter(None, [entry.lemma.part_of, "headline" * entry.lemma.headline])
        )

    def runtest(self) -> None:
        results = _results(self)
        lemma = results[self.lemma_entry.id]
        if lemma.failed or lemma.untested:
            pytest.fail(terminal.explain(lemma))
        if not results.complete:
            pytest.fail(results.notes[-1])
        if lemma.verdict in ("skipped", "vacuous", "inconclusive"):
            pytest.skip(f"{lemma.id} is {lemma.verdict}: {lemma.reason}")


def arrange(session: pytest.Session, items: list[pytest.Item]) -> None:
    """Leave out the lemmas that are not about the chosen algorithm."""
    ours = [item for item in items if isinstance(item, LemmaItem) and item.campaign == _CATALOGUE]
    if not ours:
        return
    try:
        request = _request(session.config, {})
        kept = {
            x.id
            for x in plan(
                [item.lemma_entry for item in ours], request.settings, request.subject, None
            ).entries
        }
    except InputError as error:
        pytest.exit(f"Error: {error}", returncode=2)
    if dropped := [item for item in ours if item.lemma_entry.id not in kept]:
        session.config.hook.pytest_deselected(items=dropped)
        items[:] = [item for item in items if item not in dropped]


def summarise(reporter: Any, folder: Path) -> None:
    for page in sorted(folder.glob("*.txt"), key=lambda page: page.stat().st_mtime):
        reporter.section("lemmacheck")
        reporter.write_line(page.read_text(encoding="utf-8"))
    shutil.rmtree(folder, ignore_errors=True)


def _request(config: pytest.Config, own: dict[str, Any]) -> Request:
    flags = {name: value for name in _OPTIONS if (value := config.getoption(f"verify_{name}")) is not None}
    options = flags | own
    return Request.of(
        (), **options | {"out": options["out"] and config.invocation_params.dir / options["out"]}
    )


def _results(item: LemmaItem) -> Results:
    """The results of the item's campaign. Under xdist, the first worker to need them runs it for all."""
    known = item.config.stash.setdefault(_RESULTS, {})
    if item.campaign not in known:
        folder = shared_folder(item.config)
        folder.mkdir(mode=0o700, exist_ok=True)
        stored = folder / f"{hashlib.sha256(item.campaign.encode()).hexdigest()[:16]}.json"
        with FileLock(stored.with_suffix(".lock")):
            if not stored.with_suffix(".txt").exists():
                _run(item, stored)
        page = stored.with_suffix(".txt").read_text(encoding="utf-8")
        known[item.campaign] = Results.load(stored) if stored.exists() else page
    if isinstance(found := known[item.campaign], str):
        pytest.fail(found)
    return found


def _run(item: LemmaItem, stored: Path) -> None:
    members = [x for x in item.session.items if isinstance(x, LemmaItem) and x.campaign == item.campaign]
    capture = item.config.pluginmanager.getplugin("capturemanager")
    try:
        request = _request(item.config, item.options).about([member.lemma_entry for member in members])
        with capture.global_and_fixture_disabled() if capture else nullcontext(), progress() as watch:
            results = request.run(watch)
        page = terminal.summary(results) + "".join(f"\nReport: {path}" for path in request.store(results))
        write_text(stored, results.model_dump_json())
    except InputError as error:
        results, page = None, f"Error: {error}"
    write_text(stored.with_suffix(".txt"), page)
    if results is not None and not results.complete:
        pytest.exit(results.notes[-1], returncode=pytest.ExitCode.INTERRUPTED)
