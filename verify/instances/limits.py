"""The largest models that are accepted. Sizes are checked before anything is allocated."""

from verify.base.errors import InputError

MAX_HORIZON = 100_000
MAX_CELLS = 20_000_000  # H * S * A
MAX_ENTRIES = 50_000_000  # transition probabilities, or the numbers in any one array
MAX_JSON_BYTES = 200_000_000
MAX_MAGNITUDE = 1e100  # of any one number, so that sums and squares stay finite


def require_sizes(S: int, A: int, H: int) -> None:
    for name, size in {"S": S, "A": A, "H": H}.items():
        if size < 1:
            raise InputError(f"{name} is {size}. Make it at least 1.")
    if H > MAX_HORIZON:
        raise InputError(f"H is {H:,}, and the limit is {MAX_HORIZON:,}. Choose a shorter horizon.")
    if (cells := H * S * A) > MAX_CELLS:
        raise InputError(
            f"S={S}, A={A} and H={H} make {cells:,} cells, and the limit is {MAX_CELLS:,}. "
            "Choose smaller sizes."
        )


def require_entries(count: int, what: str, cure: str = "Choose smaller sizes.") -> None:
    if count > MAX_ENTRIES:
        raise InputError(
            f"{what} would hold {count:,} numbers ({8 * count // 10**6:,} MB), and the limit is "
            f"{MAX_ENTRIES:,}. {cure}"
        )
