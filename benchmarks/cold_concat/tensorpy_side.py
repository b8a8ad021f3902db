"""Times one first call. Reads the pieces as JSON, and prints what it found as JSON."""

import json
import sys
import time

import tensorpy as tp


def main() -> None:
    pieces = json.load(sys.stdin)
    with tp.Device("llvmpipe") as device, tp.flags(cpu_forward_threshold=0):
        with tp.profile() as preparation:
            tensors = [tp.tensor(piece) * 2 for piece in pieces]
            tp.synchronize()
        on_gpu = len(preparation.kernels) == len(pieces) and preparation.downloaded_bytes == 0
        (tp.tensor(pieces[0]) * 2).dataSync()

        start = time.perf_counter()
        values = tp.concat(tensors).dataSync()
        ms = (time.perf_counter() - start) * 1e3
    found = {"renderer": device.name, "inputsOnGpu": on_gpu, "ms": ms, "values": values.tolist()}
    print(json.dumps(found))


if __name__ == "__main__":
    main()
