"""Ready-made tools."""

from handrail.toolbox.arithmetic import calculator
from handrail.toolbox.sample_shop import SampleShop

__all__ = ["SampleShop", "calculator"]
