"""Files that a release wrote open whole. tests/stored/N holds samples of format N, and is never rewritten."""

import json
from pathlib import Path

import pytest

from verify import Results
from verify.campaign import witnesses
from verify.results import baseline
from verify.results import records as results

STORED = Path(__file__).parents[1] / "stored"
SAMPLES = [
    *((path, Results) for path in STORED.glob("*/results.json")),
    *((path, baseline.Baseline) for path in STORED.glob("*/baseline.json")),
    *((path, witnesses.Witness) for path in sorted(STORED.glob("*/witnesses/*.json"))),
]


def within(stored, loaded):
    """Whether all that was stored is in what was loaded, which may have gained fields."""
    if isinstance(stored, dict):
        return all(name in loaded and within(value, loaded[name]) for name, value in stored.items())
    if isinstance(stored, list):
        return len(stored) == len(loaded) and all(map(within, stored, loaded))
    return stored == loaded


def test_each_current_format_has_a_sample():
    found = {(kind, json.loads(path.read_text())["format"]) for path, kind in SAMPLES}
    current = {Results: results, baseline.Baseline: baseline, witnesses.Witness: witnesses}
    assert found >= {(kind, module.FORMAT) for kind, module in current.items()}


@pytest.mark.parametrize(("path", "kind"), SAMPLES, ids=lambda x: getattr(x, "name", ""))
def test_it_opens_whole_and_its_command_takes_it(path, kind, verify_command):
    assert within(json.loads(path.read_text()), json.loads(kind.load(path).model_dump_json()))
    if kind is Results:
        assert verify_command("report", path, "--out", "page").exit_code == 0
    elif kind is witnesses.Witness:
        assert verify_command("replay", path).exit_code == 1
    else:
        assert verify_command("gate", "--baseline", path, "--jobs", "1").exit_code == 0
