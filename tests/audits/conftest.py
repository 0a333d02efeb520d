"""Runs docs/audits.md as it is printed. Its commands run in this process, which imports each library once."""

import runpy
import shlex
import subprocess
from contextlib import chdir
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from click.testing import CliRunner
from references.manual import AUDITS, commands, file_name, runnable

from verify import Results
from verify.cli import main


@dataclass
class Audit:
    """An adapter of the page, and what the `verify` commands below it gave."""

    folder: Path
    adapter: dict  # the names in its file
    outputs: list[str]
    results: list[Results]


@pytest.fixture(scope="session")
def audit(tmp_path_factory):
    """`audit(file)` runs the shell block that follows that adapter, and checks each exit status."""
    blocks = [body for _, body in runnable(AUDITS)]
    sections = {file_name(x): (x, shell) for x, shell in zip(blocks[::2], blocks[1::2], strict=True)}

    @cache
    def run(file):
        (source, shell), folder = sections[file], tmp_path_factory.mktemp("audit")
        (folder / file).write_text(source)
        found = Audit(folder, runpy.run_path(str(folder / file)), [], [])
        with chdir(folder):
            for line, status in commands(shell):
                program, *words = shlex.split(line, comments=True)
                if program != "verify":
                    subprocess.run(["bash", "-ec", line], check=True)
                    continue
                done = CliRunner().invoke(main, [*words, "--jobs", "1"], catch_exceptions=False)
                assert done.exit_code == status, f"{line}\n{done.output}"
                found.outputs.append(done.output)
                found.results.append(Results.load("reports/results.json"))
        return found

    return run
