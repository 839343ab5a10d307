from .data.expression import Expression as Expression
from .data.tables import read as read
from .engine.landscape import simulate as simulate
from .simulation.five_node import trajectory as trajectory
