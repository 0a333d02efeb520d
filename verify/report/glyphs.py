"""A typeset formula, as the typesetter makes it and the cache keeps it."""

from verify.base.storage import Record

SIZE = 12  # units to the em: the size at which ziamath gives its outlines


class Typeset(Record):
    box: tuple[float, float, float, float]  # left, top, width, height; the baseline is at 0
    glyphs: list[tuple[str, int, float, float]]  # name, size in percent, origin
    rules: list[tuple[float, float, float, float]]
