"""Inference methods, and all that a tuned one is written with."""

from .._xla.linalg import each as each
from .._xla.random import branch as branch
from .._xla.random import uniform as uniform
from ..core.samples import Samples as Samples
from ..core.samples import Shape as Shape
from . import catalogue as catalogue
from .contract import Cost as Cost
from .contract import FirstPass as FirstPass
from .contract import Traits as Traits
