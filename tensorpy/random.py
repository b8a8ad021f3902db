"""Random numbers, made on the device."""
