"""The family of GOLF."""

from verify import Family, Rate
from verify.instances.classes import specs

from . import runs
from .agent import GOLF
from .bugs import BUGS
from .variants import VARIANTS

golf = Family(
    "golf",
    agent=GOLF,
    bugs=BUGS,
    variants=VARIANTS,
    settings={"beta": tuple(runs.BETAS)},
    side_information=runs.side_information,
    runs=runs.RUNS,
    compiled_runs=runs.COMPILED_RUNS,
    specs=specs,
    prepare=runs.with_class,
    unasked=lambda instance: instance.function_class is not None,
    normalised=True,
    rates=[
        Rate("GOLF, by BE dimension", r"\tilde{O}(H \sqrt{d_{\mathrm{BE}} K})", "H sqrt(d_BE K)"),
        Rate("GOLF, by coverability", r"\tilde{O}(H \sqrt{C_{\mathrm{cov}} K})", "H sqrt(C_cov K)"),
    ],
)
