"""The configuration of docs/domains.md, in a user's own Hydra program."""

from hydra.utils import instantiate
from omegaconf import OmegaConf
from pitwi_seats import Halls

config = OmegaConf.create(
    """
agent:
  _target_: pitwi.Agent
  domain: {_target_: pitwi_seats.Seats, party: 2}
  method: frugal
"""
)
instance = Halls(party=2).instance(seed=0, episode=0)
result = instantiate(config.agent).solve(instance.scene.image)
assert instance.judge(result.plan, result.world.labels) is None
