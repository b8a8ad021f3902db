"""Views whose elements overlap."""

from ._windows import sliding_window_view

__all__ = ["sliding_window_view"]
