"""All that a compiled agent or quantity is written with. docs/papers.md shows how."""

from verify.base import simd
from verify.base.arrays import lazy_zeros
from verify.base.jit import inline, kernel, part
from verify.episodic.agent import Compiled

__all__ = ["Compiled", "inline", "kernel", "lazy_zeros", "part", "simd"]
