"""What the namespace and its devices can do."""

__all__: list[str] = []
