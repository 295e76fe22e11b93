rules: gripper.pddl
examples: [example.pddl]
questions:
  robot-in: Is the robot in the {0}?
  in: Does the {0} ball lie in the {1}?
  free: Is the robot's {0} gripper empty?
  carries: Does the robot's {0} gripper hold the {1} ball?
