"""Tables that answer questions about the result of a sweep."""

from .contrasts import contrasts as contrasts
from .fan_in import fan_in_contrasts as fan_in_contrasts
from .interventions import interventions as interventions
from .landscapes import summaries as summaries
from .quadrants import quadrants as quadrants
from .robustness import robustness as robustness
from .rules import compare_rules as compare_rules
