rules: blocks.pddl
examples: [example.pddl]
questions:
  on: Is the {0} block directly on top of the {1} block?
  ontable: Does the {0} block stand directly on the table?
  clear: Is the {0} block the topmost of its stack?
  holding: Is the hand holding the {0} block?
  handempty: Is the hand empty?
