"""Functions that take or count by index."""

__all__: list[str] = []
