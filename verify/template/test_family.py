"""Each wrong variant and planted bug is caught, and each lemma is live."""

from pathlib import Path

import verify


def test_the_checks_can_fail() -> None:
    verify.check_family(Path(__file__).parent)
