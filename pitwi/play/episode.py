"""One episode, step by step, and what an agent keeps from one to the next."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pitwi.arrays import Pixels
from pitwi.beliefs import Unreadable
from pitwi.errors import PitwiError
from pitwi.perception.pictures import Picture, load_picture
from pitwi.play.chances import StepLimit
from pitwi.play.following import Following, FollowingView
from pitwi.play.protocols import Playable, Player, Sketch
from pitwi.play.senses import Senses, Sprites
from pitwi.play.whole import WholeView
from pitwi.task import Scene
from pitwi.vlm.costs import Cost, Costed, Costs


@dataclass
class Experience:
    """What episodes leave behind besides the library: the sprites that were read, and step limits by size of map."""

    sprites: dict[str, Sprites] = field(default_factory=dict)
    limits: dict[str, StepLimit] = field(default_factory=dict)

    def dump(self) -> dict[str, Any]:
        return {
            "sprites": {names: {key.hex(): n for key, n in known.items()} for names, known in self.sprites.items()},
            "limits": {size: vars(limit).copy() for size, limit in self.limits.items()},
        }

    def load(self, state: Mapping[str, Any]) -> None:
        stored = state.get("sprites", {}).items()
        self.sprites = {names: {bytes.fromhex(key): n for key, n in known.items()} for names, known in stored}
        self.limits = {size: StepLimit(**limit) for size, limit in state.get("limits", {}).items()}


class Play(Costed):
    """One episode. `Agent.begin` makes it, and `act` answers each frame with an action.

    Attributes:
        status: `playing`; `uncertain` if the plan is riskier than was accepted; and in the end `solved`, `lost` or
            `no_plan`.
        reason: why the episode is lost or has no plan, or else what the agent is about.
        chance: the estimated chance of success from the last frame on, or `None` while the agent explores.
        steps: the actions given so far.
        costs: what the episode has cost so far.
    """

    def __init__(self, domain: Playable, senses: Senses, experience: Experience, hints: Any, limit: int | None) -> None:
        self._domain, self._senses, self._experience = domain, senses, experience
        self._hints, self._limit = hints, limit
        self._player: Player | None = None
        self._size: tuple[int, ...] = ()
        self._over = self._taught = False
        self.status, self.reason, self.steps, self.costs = "playing", "", 0, Costs()
        self.chance: float | None = None

    def act(self, picture: Picture) -> str | None:
        """The name of the next action, or `None` when nothing is left to do.

        Args:
            picture: the frame after the last action, as an array, a Pillow image or a path.

        Raises:
            PitwiError: if the frame fits nothing known. The episode can go on with a better one.
        """
        if self._over:
            return None
        pixels = load_picture(picture).copy(order="K")  # Some environments draw every frame into the same array.
        if self._player and pixels.shape != self._size:
            sizes = [f"{shape[1]}x{shape[0]}" for shape in (pixels.shape, self._size)]
            raise PitwiError(f"this frame has {sizes[0]} pixels, and the episode's have {sizes[1]}")
        try:
            player = self._player or self._choose_player(pixels)
            action, self.status, self.reason, self.chance = player.act(pixels)
        except Unreadable as error:
            raise PitwiError(f"this frame fits nothing known: {error}") from None
        finally:
            self.costs = Costs._make(map(Cost.plus, self.costs, self._senses.operator.model.meter.take()))
        self._player, self._size, self._over = player, pixels.shape, action is None
        if self._over:
            self.close()
        self.steps += not self._over
        return action

    def sketch(self) -> Sketch:
        """The agent's map after the last frame, with its plan."""
        if self._player is None:
            raise PitwiError("there is no map before the first frame")
        return self._player.sketch()

    def close(self) -> None:
        """Learn from the episode, once. This happens by itself when `act` gives `None`, and at the next `begin`."""
        if self._player and not self._taught:
            self._taught = True
            self._player.finish()

    def _choose_player(self, pixels: Pixels) -> Player:
        seen = self._domain.watch(pixels, self._hints)
        if isinstance(seen, Following):
            return FollowingView(self._senses, seen)
        limit = self._experience.limits.setdefault("{}x{}".format(*seen.task.shape), StepLimit())
        return WholeView(self._domain, self._senses, self._framing(pixels, seen), limit, self._limit)

    def _framing(self, first: Pixels, scene: Scene) -> Callable[[Pixels], Scene]:
        """Cells stay where they are, unless the domain redraws its pictures, as it does to straighten them."""
        if scene.image is first:
            return lambda pixels: replace(scene, image=pixels)
        return lambda pixels: scene if np.array_equal(pixels, first) else self._domain.frame([pixels], self._hints)
