"""From data as users hold them to checked arrays, and back."""

from jboot.inputs.arguments import Argument
from jboot.inputs.data import Data, read
from jboot.inputs.precision import Precision
from jboot.inputs.samples import Sample

__all__ = ["Argument", "Data", "Precision", "Sample", "read"]
