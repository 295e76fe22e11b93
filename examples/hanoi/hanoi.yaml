rules: hanoi.pddl
examples: [example.pddl]
questions:
  on: Does the {0} rest directly on the {1}?
  clear: Is there no disc on the {0}?
