"""The kernels in PyTorch on CUDA, with TF32 off. It takes the job that measure.js describes, and answers alike."""
import json
import math
import sys
import time

import torch
import torch.nn.functional as F

torch.backends.cuda.matmul.allow_tf32 = False
torch.backends.cudnn.allow_tf32 = False
torch.set_default_device("cuda")
with open(sys.argv[1]) as file:
    job = json.load(file)


def random_floats(length, seed):
    """The numbers of programs/support.ts, by jumping ahead."""
    factor, step, mask = 1664525, 1013904223, 2**32 - 1
    states = torch.tensor([(seed * factor + step) & mask])
    while len(states) < length:
        states = torch.cat([states, (states * factor + step) & mask])
        factor, step = (factor * factor) & mask, (step * factor + step) & mask
    return (states[:length] >> 8).float() / 2**24 + job["low"]


def shaped(values, *shape):
    return values[: math.prod(shape)].view(*shape)


a, b = random_floats(job["length"], 1), random_floats(job["length"], 2)
KERNELS = {
    "copy": lambda n: a[:n].clone,
    "gemm": lambda m, n, k: lambda: shaped(a, m, k) @ shaped(b, k, n),
    "gemmTransposed": lambda n: lambda: shaped(a, n, n) @ shaped(b, n, n).T,
    "gemmIkj": lambda n: lambda: shaped(a, n, n) @ shaped(b, n, n),
    "gemmBatched": lambda h, n: lambda: shaped(a, h, n, n) @ shaped(b, h, n, n),
    "convolve": lambda c, side: lambda: F.conv2d(shaped(a, 1, c, side, side), shaped(b, c, c, 3, 3)),
    "matvec": lambda n: lambda: shaped(a, n, n) @ b[:n],
    "matvecTransposed": lambda n: lambda: b[:n] @ shaped(a, n, n),
    "dot": lambda n: lambda: a[:n] @ b[:n],
    "softmax": lambda rows, n: lambda: shaped(a, rows, n).softmax(1),
    "histogram": lambda n: lambda: a[:n].histc(256, 0, 1),
    "axpy": lambda n, alpha: lambda y=torch.zeros(n): y.add(a[:n], alpha=alpha),
    "transpose": lambda n: shaped(a, n, n).T.contiguous,
}


def time_batch(run, calls):
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        run()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1000 / calls


def measure(case):
    name, *sizes = case["call"]
    if name not in KERNELS:
        return None
    run = KERNELS[name](*sizes)
    result = run().flatten()
    calls, warm = 20, time.perf_counter() + job.get("warmUpMs", 0) / 1000
    while True:
        calls = max(20, int(job.get("batchMs", 0) / time_batch(run, calls)))
        if time.perf_counter() >= warm:
            break
    times = [time_batch(run, calls) for _ in range(5)]
    return {"timesMs": times, "values": [result[index].item() for index, _ in case["samples"]]}


print(json.dumps([measure(case) for case in job["cases"]]))
