"""The first concat of many GPU tensors, on llvmpipe with no shader cache, beside TF.js."""
