"""Least squares on a GPU's own arrays, beside `torch.linalg.lstsq`. No GPU, no cases."""

import importlib.util
from functools import lru_cache, partial

import fitline
from benchmarks.harness import Case, shape


@lru_cache(maxsize=1)
def tensors(rows, features, device):
    """[1, X] and y, in float64. The peer gets its column of ones for free."""
    import torch

    torch.manual_seed(0)
    random = partial(torch.randn, dtype=torch.float64, device=device)
    design = random(rows, features + 1)
    design[:, 0] = 1.0
    return design, design @ random(features + 1) + random(rows)


def ours(*size):
    design, y = tensors(*size)
    return fitline.fit(design[:, 1:], y).coef


def lstsq(*size):
    import torch

    design, y = tensors(*size)
    return torch.linalg.lstsq(design, y[:, None]).solution.cpu().numpy()  # The copy waits for it.


def cases():
    if importlib.util.find_spec("torch") is None:
        return
    import torch

    if not torch.cuda.is_available():
        return
    for size in [(10**7, 10), (10**7, 100), (10**6, 1000)]:
        peers = {"torch.linalg.lstsq": partial(lstsq, *size, "cuda")}
        yield Case(
            f"{shape(*size)} on a GPU", size[0] * size[1], partial(ours, *size, "cuda"), peers
        )
