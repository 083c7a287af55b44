from dataclasses import dataclass


@dataclass(frozen=True)
class Shapes:
    """The shapes of batches that have about one area, for `ImageLoader(shapes=...)`.

    Both sides of each are multiples of `step`, it has at most `area` pixels, and its longer side is at most `max_ratio`
    times its shorter. `Shapes(area=1024**2)` has those that SDXL was trained with.
    """

    area: int
    step: int = 64
    max_ratio: float = 4.0
