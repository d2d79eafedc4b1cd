"""What the first pass of a fit learns."""

from dataclasses import dataclass

from fitline.numeric.arrays import Ints
from fitline.numeric.block import Block
from fitline.numeric.moments import Moments
from fitline.numeric.sampling import Sample


@dataclass(frozen=True)
class Survey:
    moments: Moments
    sample: Sample

    @classmethod
    def of(cls, block: Block) -> "Survey":
        return cls(Moments.of(block), Sample.of(block))

    @property
    def finite(self) -> bool:
        return self.moments.finite

    def __add__(self, other: "Survey") -> "Survey":
        return Survey(self.moments + other.moments, self.sample + other.sample)

    def recoded(self, columns: Ints, width: int) -> "Survey":
        return Survey(self.moments.recoded(columns, width), self.sample.recoded(columns, width))
