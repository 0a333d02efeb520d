"""Measures of how hard an instance is to explore. Each says whether its value is exact or a bound."""

from verify.measures.coverage import Coverability, coverability
from verify.measures.eluder import (
    Dimension,
    bellman_eluder_dimension,
    distributional_eluder_dimension,
    eluder_dimension,
)
from verify.measures.function_class import Completeness, completeness
from verify.measures.record import Measure

__all__ = [
    "Completeness",
    "Coverability",
    "Dimension",
    "Measure",
    "bellman_eluder_dimension",
    "completeness",
    "coverability",
    "distributional_eluder_dimension",
    "eluder_dimension",
]
