"""Tensors on `distributed`, with two worker processes on this machine."""

import os
import signal
import time

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from support import MIB, assert_bits

import tensorpy as tp
from tensorpy.dask import assign_devices

pytestmark = [pytest.mark.thorough, pytest.mark.gpu]

MEMORY_LIMIT = 900 * MIB
# 1 GiB of int32, in chunks of 16 MiB.
SHAPE, CHUNKS = (16384, 16384), (2048, 2048)
PERIOD = 1009


@pytest.fixture
def client(tmp_path):
    settings = {
        "temporary-directory": str(tmp_path),
        # Spill early: a software device's textures, and its pool of them, are the worker's memory.
        "distributed.worker.memory.target": 0.15,
        "distributed.worker.memory.pause": False,
    }
    with (
        dask.config.set(settings),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=MEMORY_LIMIT,
            host="127.0.0.1",
            scheduler_port=0,
            dashboard_address=None,
            # With no dashboard the scheduler still serves a status page, by default on port 8787.
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def assignments(client):
    return client.run(lambda: (os.getpid(), tp.default_device().backend))


def large_array():
    with dask.config.set({"array.backend": "tensorpy"}):
        line = da.arange(SHAPE[0], chunks=CHUNKS[0], dtype="int32")
    x = (line[:, None] * 7 + line) % PERIOD
    assert x.nbytes > MEMORY_LIMIT
    return x


def expected_sums():
    """Of the columns of x + x.T, a row at a time."""
    line, sums = np.arange(SHAPE[0], dtype="int32"), np.zeros(SHAPE[0], "int64")
    for i in line:
        row = (i * 7 + line) % PERIOD
        sums += row
        sums[i] += row.sum()
    return sums


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_an_array_larger_than_a_workers_memory(client):
    assign_devices(client, backend="texture")
    before = assignments(client)
    x = large_array().persist()
    assert_bits((x + x.T).sum(0).compute(), expected_sums())
    assert sum(client.run(lambda dask_worker: len(dask_worker.data.disk)).values()) > 0
    assert assignments(client) == before


def test_a_worker_is_killed_midway(client):
    # Two spellings of one device show which turn each worker has.
    devices = [0, tp.devices()[0].name]
    given = assign_devices(client, devices, backend="texture")
    assert set(given.values()) == set(devices)
    victim, survivor = given
    process = assignments(client)[victim][0]

    x = large_array().persist()
    future = client.compute((x + x.T).sum(0))
    wait_until(lambda: sum(key[0] == x.name for key in client.has_what()[victim]) >= 4)
    assert not future.done()
    os.kill(process, signal.SIGKILL)
    assert_bits(future.result(timeout=240), expected_sums())

    client.wait_for_workers(2, timeout=60)
    now = client.run(tp.dask._workers.assigned_device)
    assert victim not in now
    assert (now[survivor], set(now.values())) == (given[survivor], set(devices))


def test_refusals(client):
    with pytest.raises(ValueError, match="assign_devices: devices must list at least one"):
        assign_devices(client, "NVIDIA")
    with pytest.raises(ValueError, match="there is no device 99"):
        assign_devices(client, [99], backend="texture")
