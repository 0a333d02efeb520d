"""The regression gate: compares results with a baseline. It reads results, and runs nothing."""
