from analysis.spec import Goal, Objective
from sweep.planning.adapting import STARTUP, Pruning

__all__ = ["STARTUP", "Goal", "Objective", "Pruning"]
