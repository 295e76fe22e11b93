"""The baseline of appendix D.1: the model transcribes the whole picture in one call."""

from pydantic import Field

from pitwi.agent.baselines.transcript import PROMPT, Transcript
from pitwi.arrays import Ints
from pitwi.settings import Settings
from pitwi.task import Scene
from pitwi.vlm.client import ModelClient
from pitwi.vlm.costs import Cost
from pitwi.vlm.messages import estimate_tokens


class Direct(Settings):
    prompt: str = Field(PROMPT, min_length=1)
    """`{subject}`, `{labels}`, `{layout}`, `{lines}`, `{length}`, `{width}` and `{height}` are filled in."""
    examples: bool = True
    """Whether the legend's sprites are shown after the picture."""

    def transcribe(self, scene: Scene, model: ModelClient) -> Ints:
        transcript = Transcript(scene)
        model.prompts["direct"] = wording = transcript.wording(self.prompt)
        model.meter.add(self.estimate(scene))
        return model.ask(transcript.content(wording, examples=self.examples), transcript.parse, room=transcript.room)

    def estimate(self, scene: Scene) -> Cost:
        """The nominal cost of one picture, with a token for each letter of the answer."""
        transcript = Transcript(scene)
        content = transcript.content(transcript.wording(self.prompt), examples=self.examples)
        return Cost(calls=1, nominal_input=estimate_tokens(content), nominal_output=len(scene.task))
