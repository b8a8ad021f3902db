"""Seeded cases across the functions, to find where tensorpy is far behind its peer."""
