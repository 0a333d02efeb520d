"""The pytest front: an item for each lemma. One process runs the campaign, and items read their verdicts."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from filelock import FileLock

from pytest_lemmacheck import shared_folder
from verify.api import Checks, Request
from verify.base.errors import InputError
from verify.base.storage import write_text
from verify.campaign.cases import plan
from verify.campaign.progress import progress
from verify.campaign.workers import Status, Workers
from verify.commands.gate import Gate
from verify.loading.catalogue import Entry, in_file, select
from verify.report import gate_files, terminal
from verify.results import compare
from verify.results.baseline import Baseline
from verify.results.records import Results

_RESULTS = pytest.StashKey[dict[str, Results | str]]()  # by campaign: its results, or why it could not run
_SELECTED = pytest.StashKey[list[str]]()  # the ids that the user chose, whether they fit the algorithm or not
_OPTIONS = ("algorithm", "profile", "seed", "out")
_CATALOGUE = "lemmas"  # the campaign of all lemma files; each `verify.checks` has its own


class _Collector(pytest.Collector):
    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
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
    campaign: str
    options: dict[str, Any]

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
        for finding in results.gate.findings if results.gate else ():
            if (finding.kind, finding.subject) == ("accepted", lemma.id):
                pytest.xfail(f"accepted in the baseline: {finding.message}")
        if lemma.failed or lemma.untested:
            pytest.fail(terminal.explain(lemma))
        if not results.complete:
            pytest.fail(results.notes[-1])
        if lemma.verdict in ("skipped", "vacuous", "inconclusive"):
            pytest.skip(f"{lemma.id} is {lemma.verdict}: {lemma.reason}")


class GateItem(_Item):
    """The gate on the selected lemmas or, where none is selected, on those that the baseline remembers."""

    campaign, options = _CATALOGUE, {}

    def runtest(self) -> None:
        results = _results(self)
        assert results.gate is not None
        if not results.gate.passed:
            pytest.fail(terminal.diff(results))


def arrange(session: pytest.Session, items: list[pytest.Item]) -> None:
    """Add the gate, and leave out the lemmas that are not about the chosen algorithm."""
    if session.config.getoption("verify_baseline") is not None:
        items.append(GateItem.from_parent(session, name="gate", nodeid="lemmacheck::gate"))
    ours = [item for item in items if isinstance(item, LemmaItem) and item.campaign == _CATALOGUE]
    session.config.stash[_SELECTED] = [item.lemma_entry.id for item in ours]
    if not ours:
        return
    try:
        request = _catalogue_request(session.config)
        kept = {
            x.id
            for x in plan(
                [item.lemma_entry for item in ours], request.settings, request.subject, request.mdp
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


def _flags(config: pytest.Config) -> dict[str, Any]:
    return {name: value for name in _OPTIONS if (value := config.getoption(f"verify_{name}")) is not None}


def _gate(config: pytest.Config) -> Gate | None:
    if (name := config.getoption("verify_baseline")) is None:
        return None
    return Gate(Path(name), Baseline.load(config.invocation_params.dir / name))


def _given(config: pytest.Config) -> dict[str, Any]:
    return {name: value for name, value in _flags(config).items() if name != "out"}


def _catalogue_request(config: pytest.Config) -> Request:
    """What no flag settles is taken from the baseline. An unreadable one fails the gate's item alone."""
    gate = None
    with suppress(InputError):
        gate = _gate(config)
    if gate is None:
        return _request(config, {})
    request = _request(config, gate.settings(_given(config)).model_dump(exclude={"select"}))
    return replace(request, subject=gate.paced(request.subject, request.settings))


def _request(config: pytest.Config, own: dict[str, Any]) -> Request:
    options = _flags(config) | own
    return Request.of(
        (), **options | {"out": options["out"] and config.invocation_params.dir / options["out"]}
    )


def _results(item: _Item) -> Results:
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


def _campaign(item: _Item, request: Request, watch: Callable[[Status], None] | None) -> Results:
    members = [x for x in item.session.items if isinstance(x, LemmaItem) and x.campaign == item.campaign]
    results = request.about([member.lemma_entry for member in members]).run(watch) if members else None
    if item.campaign != _CATALOGUE or (name := item.config.getoption("verify_baseline")) is None:
        assert results is not None
        return results
    try:
        gate, given = _gate(item.config), _given(item.config)
        assert gate is not None
        if results is None:
            results = gate.check(given, Workers(watch=watch), request.out)
        else:
            results.gate = gate.judge(results, item.config.stash[_SELECTED], "algorithm" in given)
    except InputError as error:
        results = Results() if results is None else results
        results.gate = compare.verdict(name, [compare.error(str(error))])
    assert results.gate is not None
    if request.out is not None:
        gate_files.write(results.gate, results.lemmas, request.out)
    return results


def _run(item: _Item, stored: Path) -> None:
    config, capture = item.config, item.config.pluginmanager.getplugin("capturemanager")
    try:
        request = (
            _catalogue_request(config) if item.campaign == _CATALOGUE else _request(config, item.options)
        )
        with capture.global_and_fixture_disabled() if capture else nullcontext(), progress() as watch:
            results = _campaign(item, request, watch)
        page = terminal.summary(results) + (f"\n\n{terminal.diff(results)}" if results.gate else "")
        page += "".join(f"\nReport: {path}" for path in request.store(results))
        write_text(stored, results.model_dump_json())
    except InputError as error:
        results, page = None, f"Error: {error}"
        if item.campaign == _CATALOGUE and (name := config.getoption("verify_baseline")) is not None:
            gate_files.write_error(name, error, config.invocation_params.dir / config.getoption("verify_out"))
    write_text(stored.with_suffix(".txt"), page)
    if results is not None and not results.complete:
        pytest.exit(results.notes[-1], returncode=pytest.ExitCode.INTERRUPTED)
