"""The examples' networks, in plain tensorpy. Each is built from a dict of PyTorch's weights."""
