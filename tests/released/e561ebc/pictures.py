import pitwi
from pitwi.envs.frozenlake.drawing import gymnasium_lake

picture = gymnasium_lake(["SFFF", "FHFH", "FFFH", "HFFG"]).render()
agent = pitwi.Agent("frozenlake")
result = agent.solve(picture)  # also takes grid=, start= and goal=
print(result.status, result.plan, result.reveals, result.world.rows())
drawing = pitwi.draw_result(result, agent.domain)  # a Pillow image
