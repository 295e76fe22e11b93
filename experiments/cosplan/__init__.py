"""`pitwi cosplan`: the methods of the CoSPlan paper, ours, and their scoring."""
