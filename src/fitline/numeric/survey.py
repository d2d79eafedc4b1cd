"""What the first pass of a fit learns."""

from bisect import bisect_left
from dataclasses import dataclass

from fitline.numeric.arrays import Ints
from fitline.numeric.block import Block
from fitline.numeric.moments import Moments
from fitline.numeric.sampling import Sample


@dataclass(frozen=True)
class Survey:
    moments: Moments
    sample: Sample
    head: Block
    """Holds the input's first rows, which are neighbours as the sample's are not."""

    @classmethod
    def of(cls, block: Block) -> "Survey":
        sample = Sample.of(block)
        head = sample.block if sample.is_everything else _head(block, sample).detached()
        return cls(Moments.of(block), sample, head)

    @property
    def finite(self) -> bool:
        return self.moments.finite

    def __add__(self, other: "Survey") -> "Survey":
        head = _head(self.head, self.sample)
        if len(other.head):
            head = Block.stack([head, _head(other.head, self.sample)])
        return Survey(self.moments + other.moments, self.sample + other.sample, head)

    def recoded(self, columns: Ints, width: int) -> "Survey":
        return Survey(
            self.moments.recoded(columns, width),
            self.sample.recoded(columns, width),
            self.head.recoded(columns, width),
        )


def _head(block: Block, sample: Sample) -> Block:
    return block.take(slice(bisect_left(block.rows, sample.size // 4)))
