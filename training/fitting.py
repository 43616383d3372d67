"""The fitting loop that the networks share."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

NETWORKS = Path(__file__).parents[1] / "src/focusrange/processing/networks"


def fit(network: nn.Module, next_loss: Callable[[], Tensor], steps: int, rate: float) -> None:
    """Minimise the loss, at a rate that rises briefly, holds, and falls to nothing.

    The inner layers take orthogonalised steps (Muon, Jordan and others 2024), which need fewer
    pictures than Adam's.
    """
    inner = [p for p in network.parameters() if p.ndim == 4 and len(p) >= 8]
    others = [p for p in network.parameters() if p.ndim != 4 or len(p) < 8]
    momenta = [torch.zeros_like(p) for p in inner]
    adam, recent = torch.optim.Adam(others, betas=(0.9, 0.99)), 0.0
    for step in range(1, steps + 1):
        now = rate * min(step / 30, 1, (1.01 - step / steps) / 0.7)
        network.zero_grad()
        loss = next_loss()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        adam.param_groups[0]["lr"] = now / 5
        adam.step()
        with torch.no_grad():
            for weight, momentum in zip(inner, momenta, strict=True):
                momentum.lerp_(weight.grad, 0.1)
                direction = _orthogonal(weight.grad.lerp(momentum, 0.9).flatten(1))
                weight.mul_(1 - 0.03 * now).sub_(direction.view(weight.shape), alpha=now)
        recent += loss.item() / 200
        if step % 200 == 0:
            print(f"step {step}: loss {recent:.4f}, {time.process_time():.0f} CPU s", flush=True)
            recent = 0.0


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by Newton-Schulz steps."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


def export(network: nn.Module, example: Tensor, path: Path) -> None:
    """Write the network as ONNX, for pictures of any size."""
    torch.onnx.export(
        network.eval(),
        (example,),
        path,
        dynamo=False,
        opset_version=13,
        input_names=["planes"],
        dynamic_axes={"planes": {2: "rows", 3: "columns"}},
    )
