"""The adapters in docs/audits.md are short, and its commands exit as it says."""

import pytest
from references.manual import AUDITS, file_name, runnable

ADAPTERS = {file_name(body): body for kind, body in runnable(AUDITS) if kind == "python"}


@pytest.mark.parametrize("file", ADAPTERS)
def test_an_adapter_has_at_most_twenty_lines(file):
    """Imports count. Blank lines and the name of the file do not."""
    lines = [line for line in ADAPTERS[file].splitlines()[1:] if line.strip()]
    assert len(lines) <= 20
    assert all(len(line) <= 110 and ";" not in line for line in lines)


@pytest.mark.parametrize("file", ADAPTERS)
def test_the_commands_exit_as_printed_and_the_runs_repeat(audit, file):
    assert audit(file).results
    assert not any("do not repeat" in note for results in audit(file).results for note in results.notes)
