"""Pictures of results. Each function returns its matplotlib `Figure`."""

from .candidates import sparsity as sparsity
from .candidates import sparsity_choices as sparsity_choices
from .comparisons import fan_in as fan_in
from .comparisons import rules as rules
from .courses import trajectories as trajectories
from .curves import accuracy as accuracy
from .curves import ranking as ranking
from .distributions import null_distribution as null_distribution
from .distributions import violins as violins
from .fitting import fit as fit
from .fitting import stimulus as stimulus
from .graphs import network as network
from .graphs import robustness as robustness
from .heatmaps import gate as gate
from .heatmaps import landscapes as landscapes
from .scatters import interventions as interventions
from .scatters import quadrants as quadrants
from .scatters import scores as scores
from .scatters import speckling as speckling
