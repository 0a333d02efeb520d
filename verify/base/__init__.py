"""What every other part stands on: errors, arrays, storage and compiled kernels."""
