"""Turns saved results into the tables and the chart of docs/performance.md."""
