"""Episodes whose frames show only what is around the agent."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from pitwi.arrays import UNKNOWN, Ints, Pixels
from pitwi.play.atlas import BLOCKED, Atlas, Pose
from pitwi.play.protocols import Decision, Sketch
from pitwi.play.senses import Senses
from pitwi.rules import Cell
from pitwi.task import Legend

SURPRISE = 1.5  # cells by which another pose must fit better than the expected one, since an action may change one
LOST = 0.3  # If even the best pose contradicts this share of the map under the view, the map is begun anew.
MAX_SIDE = 256  # Likewise when the map outgrows this, which bounds the memory.


class Camera(Protocol):
    """How a domain's view follows the agent."""

    @property
    def legend(self) -> Legend:
        """The labels in a view. It begins with the domain's."""

    @property
    def anchor(self) -> Cell:
        """The agent's cell in the view."""

    @property
    def radius(self) -> int:
        """How far the world usually reaches from the start, in cells."""

    @property
    def lifetimes(self) -> Mapping[int, float]:
        """For each label of a thing that stands on the ground, the steps for which a sighting counts."""

    def read(self, pixels: Pixels, senses: Senses) -> Ints:
        """(rows, columns): the view's labels, and `UNKNOWN` where it hides a cell. May raise `Unreadable`."""


class Pilot(Protocol):
    """Chooses the actions on a map that is known in part."""

    def poses(self, atlas: Atlas) -> Sequence[Pose]:
        """Where the last action has left the agent, and then where else it may be."""

    def act(self, atlas: Atlas, outcome: int) -> Decision:
        """The next action. `outcome` says which of the poses the frame has borne out."""

    def plan(self) -> tuple[Sequence[str], Sequence[Cell]]:
        """The last action with those that are to follow, and the cells that they lead through."""


class Following(NamedTuple):
    """What a domain gives for an episode whose view follows the agent."""

    camera: Camera
    pilot: Pilot


class FollowingView:
    """Finds where each view lies on the map, adds it, and asks the pilot."""

    def __init__(self, senses: Senses, following: Following) -> None:
        self._senses, (self._camera, self._pilot) = senses, following
        self._atlas, self._solved = self._new_atlas(), False

    def act(self, pixels: Pixels) -> Decision:
        atlas, anchor = self._atlas, self._camera.anchor
        view = self._camera.read(pixels, self._senses)
        poses = self._pilot.poses(atlas) if atlas.now >= 0 else [atlas.pose]
        misfits = [atlas.misfit(view, anchor, poses[0])]
        if misfits[0][0] > SURPRISE:
            misfits += [atlas.misfit(view, anchor, pose) for pose in poses[1:]]
        outcome = int(np.argmin([wrong + SURPRISE * bool(at) for at, (wrong, _) in enumerate(misfits)]))
        pose, (wrong, compared) = poses[outcome], misfits[outcome]
        if wrong > SURPRISE + LOST * compared or len(atlas.ground) > MAX_SIDE:
            atlas = self._atlas = self._new_atlas()
            pose = atlas.pose._replace(turns=pose.turns)
        atlas.add(view, anchor, pose)
        atlas.make_room(max(view.shape))
        decision = self._pilot.act(atlas, outcome)
        self._solved = decision.status != "no_plan"
        return decision

    def finish(self) -> None:
        if self._atlas.world.changes:
            self._senses.teach(self._atlas.world, self._atlas.predictor, self._solved)

    def sketch(self) -> Sketch:
        atlas, (plan, route) = self._atlas, self._pilot.plan()
        labels = np.where(atlas.things == UNKNOWN, atlas.ground, atlas.things)
        labels[labels == BLOCKED] = UNKNOWN
        known = np.vstack([np.argwhere(labels != UNKNOWN), [atlas.pose.cell, *route]])
        (top, left), (bottom, right), middle = known.min(0).tolist(), known.max(0).tolist(), len(labels) // 2
        position, *route = ((row - top, column - left) for row, column in (atlas.pose.cell, *route))
        shown = labels[top : bottom + 1, left : right + 1]
        return Sketch(self._camera.legend, shown, position, plan, route, (top - middle, left - middle))

    def _new_atlas(self) -> Atlas:
        return Atlas(self._senses.legend, self._senses.library, self._camera.radius, self._camera.lifetimes)
