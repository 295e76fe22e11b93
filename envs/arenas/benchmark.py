"""The benchmark `play`: episodes in an environment that is named by its id."""

from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from pitwi.agent.assembly import make_domain
from pitwi.domain import Domain, instance_seed
from pitwi.envs.arenas.games import CrafterGame, Game, LakeGame, MiniGridGame
from pitwi.envs.frozenlake.generator import LakeSettings, generate
from pitwi.errors import PitwiError
from pitwi.settings import Settings

CRAFTER_IDS = ("crafter", "crafterreward-v1", "crafternoreward-v1")
PIXELS = {"crafter": 256, "minigrid": 8}  # BALROG's frames, and the tiles of RGBImgPartialObsWrapper
OWN_SETTINGS = {"pixels": tuple(PIXELS), "whole": ("minigrid",), "slippery": ("frozenlake",), "size": ("frozenlake",)}


class Arena(Settings):
    """Episodes that are played step by step, from frames alone."""

    env: str = "FrozenLake8x8-v1"
    """Gymnasium's `FrozenLake-v1` or `FrozenLake8x8-v1`, any `MiniGrid-...` id with a goal, or `Crafter`."""
    steps: int | None = Field(None, ge=1)
    """The step limit, in place of a lake's own, and otherwise beside the environment's. The agent is not told."""
    pixels: int | None = Field(None, ge=4, le=1024)
    """The side of Crafter's frame (256), or of MiniGrid's tile (8)."""
    whole: bool = False
    """Show all of a MiniGrid world, and not the agent's view."""
    slippery: bool = True
    """Whether a lake's ice is slippery."""
    size: int | None = Field(None, ge=4, le=128)
    """Play a new lake of this side in each episode, made of the paper's tiles, with its start and goal anywhere."""

    @model_validator(mode="after")
    def _settings_fit(self) -> Self:
        for key, worlds in OWN_SETTINGS.items():
            if self.world not in worlds and getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"{key} would do nothing in {self.env}")
        if self.world == "crafter" and self.pixels:
            from pitwi.envs.crafter.camera import MIN_FRAME

            if self.pixels < MIN_FRAME:
                raise ValueError(f"pixels: Crafter's frames need at least {MIN_FRAME}")
        return self

    @property
    def world(self) -> str:
        """The name of the domain that plays this environment."""
        if self.env.lower() in CRAFTER_IDS:
            return "crafter"
        if self.env.startswith(("FrozenLake", "MiniGrid-")):
            return "minigrid" if self.env.startswith("MiniGrid-") else "frozenlake"
        raise PitwiError(f"no rules fit {self.env!r}: expected Crafter, or an id such as FrozenLake-v1 or MiniGrid-...")

    def domain(self) -> Domain:
        domain = make_domain({"name": self.world} | ({"slippery": self.slippery} if self.world == "frozenlake" else {}))
        if self.world != "crafter":
            self.game(0, 0)  # An unknown id is refused before anything is paid for.
        return domain

    def game(self, seed: int, episode: int) -> Game:
        """The same world for the same arguments, at its start."""
        number, pixels = instance_seed(seed, episode), self.pixels or PIXELS.get(self.world, 0)
        if self.world == "crafter":
            return CrafterGame(number, pixels)
        if self.world == "minigrid":
            from pitwi.envs.minigrid.benchmark import reset

            return MiniGridGame(reset(self.env, number), pixels, self.whole)
        return LakeGame(self._lake(number))

    def _lake(self, seed: int) -> Any:
        import gymnasium

        rows = generate(LakeSettings(size=self.size), np.random.default_rng(seed)) if self.size else None
        try:
            env = gymnasium.make(self.env, self.steps, render_mode="rgb_array", is_slippery=self.slippery, desc=rows)
        except gymnasium.error.Error as error:
            raise PitwiError(f"domain.env: {error}") from None
        import pygame  # after gymnasium, which silences its greeting

        lake: Any = env.unwrapped
        lake.window_surface = pygame.Surface(lake.window_size)  # Otherwise it looks for a display.
        env.reset(seed=seed)
        return env
