"""MDPs to run on: generated families, Gymnasium's environments, files and arrays."""

from verify.instances.gym import from_gym
from verify.instances.loader import family_of, load, specs, with_setting
from verify.instances.tables import from_arrays

__all__ = ["family_of", "from_arrays", "from_gym", "load", "specs", "with_setting"]
