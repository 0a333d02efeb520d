"""MDPs to run on: generated families, Gymnasium's environments, files and arrays."""

from verify.instances.loader import family_of, load, specs, with_setting

__all__ = ["family_of", "load", "specs", "with_setting"]
