"""Other libraries, unmodified, given tensors.

SciPy reads SCIPY_ARRAY_API when it is first imported, which other tests may have done, so the
clients of the Array API run in a process of their own, which imports this file.
"""

import traceback
import warnings
from pathlib import Path

import einops
import einops.array_api
import numpy as np
import pytest
from support import assert_same, on_gpu, run_python

import tensorpy as tp

FACTORISATIONS = {"svd", "eigh", "qr", "solve"}


def data_set(name, dtype="float32"):
    from sklearn import datasets

    features, target = getattr(datasets, f"load_{name}")(return_X_y=True)
    return features.astype(dtype), target.astype(dtype if name == "diabetes" else "int64")


def scaler(x, y):
    from sklearn.preprocessing import StandardScaler

    model = StandardScaler().fit(x)
    scaled = model.transform(x)
    return model.mean_, model.scale_, scaled, model.inverse_transform(scaled)


def pca(solver):
    def client(x, y):
        from sklearn.decomposition import PCA

        options = {"power_iteration_normalizer": "QR", "random_state": 0}
        model = PCA(3, svd_solver=solver, **options).fit(x)
        return model.components_, model.explained_variance_ratio_, model.transform(x)

    return client


def ridge(x, y):
    from sklearn.linear_model import Ridge

    model = Ridge(0.1, solver="svd").fit(x, y)
    return model.coef_, model.intercept_, model.predict(x)


def discriminant(x, y):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    model = LinearDiscriminantAnalysis().fit(x, y)
    return model.means_, model.coef_, model.predict(x), model.predict_proba(x)


def logsumexp(x, y):
    from scipy.special import logsumexp

    return logsumexp(x, axis=1), logsumexp(x), logsumexp(-x, axis=0, b=x, keepdims=True)


def zscore(x, y):
    from scipy.stats import zscore

    return zscore(x), zscore(x, axis=1, ddof=1)


def ridge_with_an_array(x, y):
    return ridge(x, np.asarray(y))


# name: (client, data set, whether it factorises)
CLIENTS = {
    "StandardScaler": (scaler, "wine", False),
    "PCA": (pca("full"), "iris", True),
    "Ridge": (ridge, "diabetes", True),
    "LinearDiscriminantAnalysis": (discriminant, "wine", True),
    "logsumexp": (logsumexp, "wine", False),
    "zscore": (zscore, "wine", False),
}
VARIANTS = {
    "PCA by covariance": (pca("covariance_eigh"), "iris", True),
    "PCA randomized": (pca("randomized"), "iris", True),
    "Ridge with an array for y": (ridge_with_an_array, "diabetes", True),
}


def check_client(name, dtype):
    import sklearn

    client, data, factorises = (CLIENTS | VARIANTS)[name]
    arrays = data_set(data, dtype)
    with sklearn.config_context(array_api_dispatch=True):
        expected = client(*arrays)
        with warnings.catch_warnings(record=True) as caught, tp.profile() as profile:
            warnings.simplefilter("always")
            results = client(*map(tp.tensor, arrays))
    # Doubles have more that may use the host, and on some devices everything.
    if dtype == "float32" and on_gpu():
        announced = {str(warning.message).partition(":")[0] for warning in caught}
        assert announced <= (FACTORISATIONS if factorises else set()), announced
        assert factorises or profile.downloaded_bytes < arrays[0].nbytes / 10
    for result, wanted in zip(results, expected, strict=True):
        assert isinstance(result, tp.Tensor)
        assert (result.shape, result.dtype.kind) == (wanted.shape, wanted.dtype.kind)
        tolerance = 1e-4 * np.abs(wanted).max()
        np.testing.assert_allclose(result.dataSync(), wanted, rtol=0, atol=tolerance)


def check_clients(names, dtype):
    tp.default_device()
    for name in names:
        try:
            check_client(name, dtype)
            print(f"{name}: passed")
        except Exception:
            traceback.print_exc()


def run_clients(names, dtype="float32", **variables):
    code = f"""
        import sys
        sys.path[:0] = {[str(folder) for folder in Path(__file__).parents[:2]]!r}
        import test_clients
        test_clients.check_clients({list(names)}, {dtype!r})
    """
    return run_python(code, SCIPY_ARRAY_API="1", TENSORPY_HOST_FALLBACK="warn", **variables)


@pytest.fixture(scope="module")
def report():
    return run_clients(CLIENTS)


@pytest.mark.broad
@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_of_the_array_api_gives_numpys_answers_as_tensors(name, report):
    assert f"{name}: passed" in report.stdout.splitlines(), report.stderr


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_more_uses_under_the_default_flags(dtype):
    names = [*CLIENTS, *VARIANTS]
    report = run_clients(names, dtype, TENSORPY_CPU_FORWARD_THRESHOLD=None)
    assert report.stdout.splitlines() == [f"{name}: passed" for name in names], report.stderr


PATTERNS = {
    "patches": lambda e, x: e.rearrange(x, "b (h p) (w q) c -> b h w (p q c)", p=2, q=4),
    "rank 8": lambda e, x: e.rearrange(x, "(a b) (h p) (w q) c -> q a p c w () b h", a=2, p=4, q=2),
    "pooling": lambda e, x: e.reduce(x, "b (h p) (w q) c -> b c h w", "max", p=2, q=2),
    "repeat": lambda e, x: e.repeat(x, "b h w c -> b (h 2) w (c k)", k=3),
    "a list": lambda e, x: e.rearrange([x[0], x[5]], "n h w c -> h (n w) c"),
    "pack": lambda e, x: e.pack([x, x[..., 0]], "b h *")[0],
    "unpack": lambda e, x: e.unpack(x, [(2, 3), (2,)], "b h * c")[0],
}


@pytest.mark.broad_except("a list")
@pytest.mark.parametrize("pattern", PATTERNS)
def test_einops(pattern):
    digits = data_set("digits")[0][:12].reshape(6, 2, 8, 8).transpose(0, 2, 3, 1)
    with tp.profile() as profile:
        result = PATTERNS[pattern](einops.array_api, tp.tensor(digits))
    assert isinstance(result, tp.Tensor)
    assert profile.downloaded_bytes == 0
    assert_same(einops.array_api.asnumpy(result), PATTERNS[pattern](einops, digits))


@pytest.fixture
def default_flags():
    """Warnings are errors here, so these clients must not fall back either."""
    with tp.flags(cpu_forward_threshold=128, host_fallback="warn"):
        yield


def test_kmeans(default_flags):
    from sklearn.cluster import KMeans

    features = data_set("iris")[0]
    x = tp.tensor(features)
    model, expected = (KMeans(3, random_state=0).fit(data) for data in (x, features))
    np.testing.assert_allclose(model.cluster_centers_, expected.cluster_centers_, rtol=1e-5)
    assert_same(model.predict(x), expected.labels_)


@pytest.mark.broad
def test_matplotlib(default_flags):
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    def rendered(image):
        canvas = FigureCanvasAgg(Figure((2, 1), dpi=50))
        grey, colour = canvas.figure.subplots(1, 2)
        grey.imshow(image[..., 0])
        grey.plot(image[0, :, 0], image[1, :, 0])
        colour.imshow(image)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())

    image = data_set("digits")[0][:12].reshape(16, 16, 3) / 16
    assert_same(rendered(tp.tensor(image)), rendered(image))


def test_pandas(default_flags):
    import pandas as pd

    features, target = data_set("iris")

    def summary(x, y):
        table = pd.DataFrame(x, columns=list("abcd"))
        table["species"] = y
        table["e"] = pd.Series(x[:, 0] + 1)
        return table.groupby("species").mean()

    with tp.profile() as profile:
        result = summary(tp.tensor(features), tp.tensor(target))
    pd.testing.assert_frame_equal(result, summary(features, target))
    # It read whole tensors, and not an element at a time.
    assert len(profile.kernels) < 10
