"""The lemmas and the algorithm of a command. Either may lead to the paper in which the other is found."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from verify.base.errors import InputError
from verify.claims.lemma import Lemma
from verify.loading.catalogue import Entry, papers_of, select
from verify.loading.subject import Subject


def resolve(
    patterns: Sequence[str | Lemma], algorithm: str | type | Subject | None
) -> tuple[list[Entry], Subject | None]:
    if algorithm is None:
        return select(patterns), None
    found: list[Entry] = []
    for pattern in patterns:
        with suppress(InputError):  # an id may be one of the algorithm's paper; if not, it is refused below
            found += select([pattern])
    try:
        subject = Subject.of(algorithm, papers_of(found))
    except InputError:
        # A paper that does not load would be the cause.
        select([x for x in patterns if isinstance(x, str) and Path(x).exists()])
        raise
    return select(patterns, subject.paper), subject
