"""Resizing, warping and filtering images."""
