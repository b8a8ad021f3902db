"""tensorpy beside TensorFlow.js's WebGL backend, both on llvmpipe with no shader cache.

`tensorpy_side.py` and `page.js` hold the same cases under the same names.
"""
