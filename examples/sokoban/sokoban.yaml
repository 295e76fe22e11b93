rules: sokoban.pddl
goal: (forall (?c - cell) (imply (target ?c) (box ?c)))
subject: one cell of a Sokoban level
labels:
  wall:             {examples: [wall.png], facts: []}
  floor:            {examples: [floor.png], facts: [free]}
  target:           {examples: [target.png], facts: [free, target]}
  box:              {examples: [box.png], facts: [box]}
  box_on_target:    {examples: [box_on_target.png], facts: [box, target]}
  player:           {examples: [player.png], facts: [free, at]}
  player_on_target: {examples: [player_on_target.png], facts: [free, at, target]}
