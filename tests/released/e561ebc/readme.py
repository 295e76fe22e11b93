import pitwi

agent = pitwi.Agent("frozenlake")  # or "crafter", "cube", or your own "world.yaml"
result = agent.solve("docs/lake.png")  # The agent learns from call to call.
print(result.status, result.plan, result.reveals)
