"""Tensors to and from GL objects. The engine moves bytes; layouts and formats are composed here."""
