"""The GPU's tests and benchmark, from a clone, with only torch, Triton and numpy.

    python -m bench.gpu

Where the whole product is installed, it also times a whole fit beside two cores.
"""

import sys

import torch

if not torch.cuda.is_available():
    sys.exit("There is no CUDA device.")

from bench.gpu import checks, timings

device = torch.device("cuda")
print(torch.cuda.get_device_name(), "with torch", torch.__version__, flush=True)
for check in (checks.agreement, checks.repeats, checks.sampler, checks.no_waits):
    check(device)
    print("passed:", check.__doc__, flush=True)
timings.kernels(device)
timings.whole_fit()
