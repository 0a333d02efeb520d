"""The family of Lin-UCBVI."""

from verify import Family, Rate
from verify.instances.linear import specs
from verify.quantities import H, h
from verify.quantities.ridge_regression import radius

from . import runs
from .agent import LinUCBVI
from .beta import BETAS
from .bugs import BUGS
from .variants import VARIANTS

lin_ucbvi = Family(
    "lin-ucbvi",
    agent=LinUCBVI,
    bugs=BUGS,
    variants=VARIANTS,
    settings={"ridge": (), "beta": tuple(BETAS)},
    side_information=runs.side_information,
    bonus_formula=radius,
    value_cap=H - h,
    runs=runs.RUNS,
    compiled_runs=runs.COMPILED_RUNS,
    specs=specs,
    prepare=runs.with_features,
    unasked=lambda instance: instance.features is not None,
    rates=[Rate("Lin-UCBVI", r"\tilde{O}(H^2 \sqrt{d^3 K})", "H^2 sqrt(d^3 K)")],
)
