"""GL orders a shader's stores after nothing, so they need a barrier after any use of the object.

Software drivers hide the race, so these tests count the barriers.
"""

import numpy as np
import pytest
from support import assert_bits, numbered
from support.gl_host import make_texture

import tensorpy as tp

pytestmark = pytest.mark.gpu

VALUES = numbered(1024)


@pytest.fixture(params=["texture", "buffer"])
def storing(request, faults, monkeypatch):
    """The default device runs compute shaders, as hardware does."""
    monkeypatch.setenv("_TENSORPY_GENERIC_TUNING", "1")
    device = tp.Device(backend=request.param, level="gl")
    with device:
        yield device
    device.close()


@pytest.fixture
def recycling():
    """Under a limit, the pool gives an object that is in use rather than make another."""
    with tp.flags(memory_limit="1GiB"):
        yield


def computed(tensor):
    tp.synchronize(tensor)
    return tensor


def barriers_in(faults, work):
    tp.synchronize()
    before = faults.store_barriers
    kept = work()
    tp.synchronize()
    return faults.store_barriers - before, kept


def settled(count):
    """Uploaded tensors, with a barrier between their uploads and whatever comes next."""
    tensors = [tp.tensor(VALUES) for _ in range(count)]
    written = computed(tp.tensor(VALUES) + 1)
    written[:8] = 1
    del written
    tp.synchronize()
    tp.empty_cache()
    return tensors


def test_independent_kernels_and_transfers_have_no_barrier_between_them(faults, storing):
    a, b, c = settled(3)

    def work():
        first = computed(a + 1)
        uploaded = tp.tensor(VALUES)
        second = computed(uploaded + 1)
        b.dataSync()
        return first, uploaded, second, computed(c + 1)

    before = faults.fetch_barriers
    assert barriers_in(faults, work)[0] == 0
    assert faults.fetch_barriers == before


def test_a_fetch_waits_for_less_than_a_store_does(faults, storing):
    (a,) = settled(1)
    first, before = computed(a + 1), faults.fetch_barriers
    count, second = barriers_in(faults, lambda: computed(first + 1))
    assert (count, faults.fetch_barriers - before) == ((0, 1), (1, 0))[storing.backend == "buffer"]
    # The barrier for fetches has not ordered a store after the first kernel's reads.
    count, _ = barriers_in(faults, lambda: a.__setitem__(slice(8), 1))
    assert count == (storing.backend == "texture")
    assert_bits(second, VALUES + 2)


def test_the_pool_passes_over_a_few_objects_that_kernels_may_be_using(faults, storing):
    (a,) = settled(1)
    count, _ = barriers_in(faults, lambda: [computed(a + 1).size for _ in range(120)])
    assert 0 < count <= 12
    assert tp.memory().pooled_bytes <= 12 * tp.memory().live_bytes


@pytest.mark.broad
@pytest.mark.parametrize(
    ("writes", "expected"),
    [
        ("a[8:16] = b[:8]; a[16:24] = b[:8]; a[:8] = 1; a[100::4] = 2", None),
        ("a[8:15] = b[:7]; a[15:24] = 1", "store"),  # they share a texel
        ("a[8:16] = b[:8]; a[24:32] = 1; a[8:12] = 2", "store"),
        ("a[8:16] = b[:8]; a[16:24] = a[8:16]", "fetch"),
        ("a[16:24] = a[8:16]; a[8:16] = 1", "store"),
        ("a[8:16] = 1; b[:8] = a[8:16]", "fetch"),
        ("b[:8] = a[8:16]; a[8:16] = 1", "store"),
    ],
)
def test_writes_in_place_wait_only_for_uses_of_their_own_texels(faults, storing, writes, expected):
    a, b = settled(2)
    arrays = {"a": VALUES.copy(), "b": VALUES.copy()}
    exec(writes, arrays)
    before = faults.fetch_barriers
    stores, _ = barriers_in(faults, lambda: exec(writes, {"a": a, "b": b}))
    fetches = faults.fetch_barriers - before
    assert stores + fetches == (expected is not None)
    assert fetches == (expected == "fetch" and storing.backend == "texture")
    assert_bits(a, arrays["a"])


def test_a_store_waits_for_an_export_of_the_recycled_object(faults, storing, recycling):
    a, b = settled(2)
    b.dataToGPU(layout="buffer").tensorRef.dispose()
    del b
    count, result = barriers_in(faults, lambda: computed(a + 1))
    assert count == 1
    assert_bits(result, VALUES + 1)


def test_a_store_waits_for_an_upload_to_the_recycled_object(faults, storing, recycling):
    (a,) = settled(1)
    computed(tp.tensor(VALUES))
    assert barriers_in(faults, lambda: computed(a + 1))[0] == 1


def test_a_store_does_not_wait_for_a_download_that_has_arrived(faults, storing, recycling):
    a, b = settled(2)
    b.dataSync()
    del b
    assert barriers_in(faults, lambda: computed(a + 1))[0] == 0


def test_an_export_waits_for_an_import_of_the_same_texture(faults, storing):
    old, new = numbered(4, 8, 4, dtype="uint8"), np.full((4, 8, 4), 7, "uint8")
    with storing.gl_context():
        image = make_texture("RGBA8", old)
        replacement = tp.tensor(new)
        settled(0)
        imported = tp.tensor(image.data())
        count, _ = barriers_in(
            faults, lambda: replacement.dataToGPU(layout="image", out=image.data())
        )
        # The other one follows the store, for the host's sake.
        assert count == 2
        assert_bits(image.read(), new)
    assert_bits(imported, old)
