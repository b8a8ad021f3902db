"""The functions of the main namespace. Each module lists its public ones in `__all__`."""
