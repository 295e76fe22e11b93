from pitwi import Agent
from pitwi.envs.frozenlake.benchmark import LakeBenchmark

picture = LakeBenchmark().instance(seed=0, episode=0).scene.image
agent = Agent("frozenlake")
report = agent.check(picture, "1. Move up\n2. Move down 3 times", grid=(16, 16))
print(report.first_wrong_step, report.reason)
assert agent.check(picture, report.repaired_plan, grid=(16, 16)).reaches_goal
