"""Times cuBLAS SGEMM (TF32 off) of n x n matrices, or a device-to-device copy of n floats: `gemm N` or `copy N`."""
import json
import sys
import time

import torch

CALLS = 20

torch.backends.cuda.matmul.allow_tf32 = False
what, n = sys.argv[1], int(sys.argv[2])
shape = (n, n) if what == "gemm" else (n,)
a, b, c = (torch.rand(shape, device="cuda") - 0.5 for _ in range(3))


def time_batch():
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        if what == "gemm":
            torch.matmul(a, b, out=c)
        else:
            c.copy_(a)
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1000 / CALLS


time_batch()
print(json.dumps({"timesMs": [time_batch() for _ in range(7)]}))
