"""Fixtures of the tests that run inside a GL application."""

import re

import pytest

import tensorpy as tp
from support.gl_host import Host, is_es30, usual_kind


def with_device(host):
    host.make_current()
    host.device = tp.Device.from_current_context()
    return host


def names_a_format_that_es30_lacks(test):
    """Whether the test's parameter `name` is a 16-bit normalised format."""
    parameters = test.callspec.params if hasattr(test, "callspec") else {}
    return re.fullmatch("[RGBA]+16(_SNORM)?", parameters.get("name", ""))


@pytest.fixture(scope="session")
def lasting_hosts():
    """One of each kind for all tests, so that its device compiles each shader once."""
    hosts = {}
    yield hosts
    for host in hosts.values():
        host.device.close()
        host.destroy()


@pytest.fixture
def host(request, lasting_hosts):
    """Its context is current, and its device is the default."""

    def enter(kind):
        if kind not in lasting_hosts:
            lasting_hosts[kind] = with_device(Host(kind))
        lasting_hosts[kind].make_current()
        return lasting_hosts[kind]

    host = enter(getattr(request, "param", usual_kind()))
    if is_es30() and names_a_format_that_es30_lacks(request.node):
        host = enter("core")
    with host.device:
        yield host
    host.release()


@pytest.fixture
def new_host():
    """Makes hosts for one test. Each is current at first."""
    hosts = []

    def make(kind=None, share=None, own_device=True):
        host = Host(kind, share)
        hosts.append(host)
        host.make_current()
        return with_device(host) if own_device else host

    yield make
    for host in hosts:
        host.destroy()
        if host.device:
            host.device.close()
