"""The language of statements, and how they are evaluated and judged."""
