"""PyTorch work recorded once as a CUDA graph, so that a run costs one launch."""

import functools
import gc
from collections.abc import Callable
from types import ModuleType
from typing import Any

# These make cuDNN and cuBLAS choose kernels and allocate, which a capture does not allow.
WARM_UP_RUNS = 3


def _capture(torch: ModuleType, run: Callable[[], Any]) -> tuple[Any, Any]:
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    # This also restores the stream after a failed capture, which torch.cuda.graph may not.
    with torch.cuda.stream(stream):
        for _ in range(WARM_UP_RUNS):
            run()
        # Freeing an earlier row's CUDA objects in the middle of a capture would end it.
        gc.collect()
        # Other libraries' threads may call CUDA meanwhile.
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            result = run()
    torch.cuda.synchronize()
    return graph, result


def replaying(work: Callable[..., Any], torch: ModuleType) -> Callable[..., Any]:
    """The first call captures. Every call reads the first one's arrays, and has one result."""
    graph = result = None

    def run(*arrays: Any) -> Any:
        nonlocal graph, result
        if graph is None:
            graph, result = _capture(torch, functools.partial(work, torch, *arrays))
        graph.replay()
        return result

    return run
