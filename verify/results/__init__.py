"""The stored records, and comparing them with a baseline. It runs nothing."""
