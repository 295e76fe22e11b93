import pitwi
from pitwi.envs.frozenlake.drawing import gymnasium_lake


class Brightness:
    def __init__(self, dark=180):
        self.dark = dark

    def read(self, crops, legend, model):
        return [legend.names.index("hole" if crop.pixels.mean() < self.dark else "ice") for crop in crops]


agent = pitwi.Agent("frozenlake", method="no_inference", reader=Brightness())
result = agent.solve(gymnasium_lake(["SFF", "HHF", "GFF"]).render(), start=(0, 0), goal=(2, 0))
assert result.plan == ["right", "right", "down", "down", "left", "left"]
