"""Null schemes: which cells of the data make up one null."""

from .base import Reordering as Reordering
from .permute import Permute as Permute
from .permute import Unperturbed as Unperturbed
from .pooled import Ensemble as Ensemble
from .pooled import Pooled as Pooled
from .series import Nudge as Nudge
from .series import Series as Series
from .series import Shift as Shift
