"""Giving devices to the workers of a cluster, from its client."""

from collections.abc import Sequence
from typing import Any, Literal


def assign_devices(
    client: Any,
    devices: Sequence[int | str] | None = None,
    *,
    backend: Literal["texture", "buffer", "cpu"] | None = None,
    level: Literal["gl", "es31", "es30"] | None = None,
) -> dict[str, int | str]:
    """Give each worker of a `distributed.Client` its own default device, now and as workers join.

    The workers of each machine take turns through `devices`, which are positions or parts of names
    as for `Device`; by default, that machine's GPUs. Returns each present worker's, by its address.
    """
    # Dask's other schedulers do not need `distributed`.
    from . import _workers

    if isinstance(devices, str) or (devices is not None and len(devices) == 0):
        raise ValueError(f"assign_devices: devices must list at least one, not be {devices!r}")
    client.register_plugin(_workers.DevicePerWorker(devices, backend, level))
    return dict(client.run(_workers.assigned_device))
