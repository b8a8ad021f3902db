"""Sorting, and what follows from order."""

__all__: list[str] = []
