"""What validation found, as users see it."""

from fitline.inference.held_out import HeldOut
from fitline.present import evaluation as present


class Evaluation(HeldOut):
    """The errors of all held-out rows together. It prints as a summary."""

    def __repr__(self) -> str:
        return present.as_text(self)

    def _repr_html_(self) -> str:
        return present.as_html(self)
