"""Extending a tensor past its edges."""

__all__: list[str] = []
