"""Times PyTorch's copy from pageable memory to the GPU, and prints the bytes a second."""
import statistics
import time

import torch

host = torch.rand(2**26)
device = host.cuda()


def rate():
    torch.cuda.synchronize()
    start = time.perf_counter()
    device.copy_(host)
    torch.cuda.synchronize()
    return host.nbytes / (time.perf_counter() - start)


print(statistics.median(rate() for _ in range(7)))
