"""The three ways to train: the two behind the shipped weights, and the paper's."""

from dataclasses import dataclass
from typing import Any, Literal

Loss = Literal["rmse", "whitened", "paper"]


@dataclass(frozen=True)
class Recipe:
    layout: dict[str, Any] | None
    """Arguments of the compact network; None stands for Table I."""
    loss: Loss
    steps: int
    batch: int
    crop: int
    rate: float
    examples: int
    masks: dict[str, float]

    @property
    def is_papers(self) -> bool:
        return self.layout is None

    def schedule(self, step: int) -> tuple[float, bool]:
        """The learning rate at ``step``, and whether the encoder's batch norm is frozen."""
        done = step / self.steps
        if self.is_papers:
            # The paper does not say when its second stage starts.
            return (self.rate, False) if done < 2 / 3 else (self.rate / 2, True)
        return self.rate * min((step + 1) / min(200, 0.05 * self.steps), 1 - done), False


RECIPES = {
    "sky": Recipe(
        {"channels": 1, "widths": [12, 16, 24, 32, 32], "depths": [5, 4, 4, 3, 3], "linear": True},
        loss="whitened", steps=5000, batch=4, crop=96, rate=3e-3, examples=2000,
        masks={"irregular": 0.65, "circle": 0.25, "blocks": 0.04, "random": 0.06},
    ),
    "images": Recipe(
        {"channels": 3, "widths": [24, 48, 64, 64], "depths": [3, 6, 6, 3], "linear": False},
        loss="rmse", steps=12000, batch=6, crop=64, rate=4e-3, examples=1000,
        masks={"irregular": 0.45, "blocks": 0.2, "circle": 0.03, "random": 0.24, "entries": 0.08},
    ),
    "paper": Recipe(
        None, loss="paper", steps=290_000, batch=5, crop=128, rate=1e-4, examples=35_000,
        masks={"paper": 1.0},
    ),
}  # fmt: skip
