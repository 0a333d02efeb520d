"""MDPs to run on: generators, Gymnasium's environments, files and arrays."""

from verify.instances.gym import from_gym
from verify.instances.loader import kind_of, load, specs, with_setting
from verify.instances.tables import from_arrays

__all__ = ["from_arrays", "from_gym", "kind_of", "load", "specs", "with_setting"]
