"""NumPy's names for functions of the standard."""

__all__: list[str] = []
