"""Ufuncs: the elementwise functions as objects, with the options and methods of NumPy's."""
