"""Choosing a device in each worker process."""

import errno
import itertools
import socket
import uuid
from collections.abc import Sequence
from typing import Any

from distributed import WorkerPlugin

from .. import _core


def _claim_rank(group: str) -> tuple[int, socket.socket]:
    """The lowest number that no other process of the group on this machine holds.

    The claim is the name of a socket that never listens. The kernel frees it when the process ends
    in any way, so the replacement of a killed worker takes over its device.
    """
    claim = socket.socket(socket.AF_UNIX)
    for rank in itertools.count():
        try:
            claim.bind(f"\0tensorpy-{group}-{rank}")
            break
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                claim.close()
                raise
    return rank, claim


def _usable_devices() -> list[int]:
    listed = _core.devices()
    return [device.position for device in listed if not device.software] or [0]


class DevicePerWorker(WorkerPlugin):
    name = "tensorpy-devices"
    # Workers that are threads of one process share its default device.
    chosen: dict[str, int | str] = {}  # noqa: RUF012

    def __init__(self, devices: Sequence[int | str] | None, backend: Any, level: Any) -> None:
        self.group = uuid.uuid4().hex
        self.devices, self.backend, self.level = devices, backend, level
        self.claim: socket.socket | None = None

    def setup(self, worker: Any) -> None:
        if self.group in self.chosen:
            return
        devices = self.devices or ([0] if self.backend == "cpu" else _usable_devices())
        rank, self.claim = _claim_rank(self.group)
        which = devices[rank % len(devices)]
        _core.set_default_device(_core.Device(which, backend=self.backend, level=self.level))
        self.chosen[self.group] = which

    def teardown(self, worker: Any) -> None:
        if self.claim is not None:
            self.claim.close()


def assigned_device(dask_worker: Any) -> int | str:
    return DevicePerWorker.chosen[dask_worker.plugins[DevicePerWorker.name].group]
