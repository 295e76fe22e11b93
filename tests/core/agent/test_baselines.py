import json
import re
from functools import cache

import numpy as np
import pytest
from fakes import FakeServer, Response, failure, reply, script

from pitwi import Agent
from pitwi.agent import plugins
from pitwi.agent.baselines.crop_rule import broken_rule, count_crops
from pitwi.agent.baselines.transcript import Transcript, letters
from pitwi.arrays import UNKNOWN
from pitwi.errors import BadReply, ModelError
from pitwi.task import Label, Legend, Scene, Task, grid_boxes


@cache
def problem(name):
    benchmark = plugins.build("benchmark", {"name": name, **({"size": 24} if name == "crafter" else {})})
    return benchmark.domain(), benchmark.instance(100, 0)


def true_answer(name):
    """A flawless transcription, in the letters that the prompt assigns."""
    domain, instance = problem(name)

    def answer(request):
        letter = {name: letter for letter, name in re.findall(r"- (\S) for (\w+)", request.text)}
        rows = instance.labels.reshape(instance.scene.task.shape)
        return json.dumps({"lines": ["".join(letter[domain.legend.names[label]] for label in row) for row in rows]})

    return answer


def solve(name, behaviour, method, **transcriber):
    domain, instance = problem(name)
    with FakeServer(behaviour) as server:
        agent = Agent(domain, method=method, model=server.settings(), transcriber=transcriber)
        return agent.solve(instance.scene), server.requests


@pytest.mark.parametrize("name", ["frozenlake", "cube", "crafter"])
def test_a_true_transcription_gives_a_plan_that_the_scorer_accepts(name):
    result, requests = solve(name, true_answer(name), "direct")
    instance = problem(name)[1]
    assert instance.judge(result.plan, result.world.labels) is None
    assert (result.reveals, result.calls, len(requests)) == (0, 1, 1)
    assert np.array_equal(requests[0].images[0], instance.scene.image)


@pytest.mark.parametrize("answer", ["I see a lake.", '{"lines": ["IIII"]}', reply('{"lines": ["II', finish="length")])
def test_an_unusable_transcription_is_a_failed_episode(answer):
    result, _ = solve("frozenlake", script(answer), "direct")
    assert (result.status, result.costs.perception.bad_replies) == ("unreadable", 1) and result.reason


def small_transcript(boxes):
    legend = Legend(tuple(map(Label, ["stone", "sand", "air"])))
    return Transcript(Scene(np.zeros((20, 30, 3), np.uint8), Task(legend, boxes, (2, 3))))


@pytest.mark.parametrize(
    "text",
    [
        'Here:\n```json\n{"lines": ["SNA", "a a s"]}\n```',
        '[["stone", "sand", "air"], ["air", "air", "stone"]]',
        "The map is\n```\nRow 1: S N A\nRow 2: A A S\n```\nThat is all.",
    ],
)
def test_transcriptions_are_read_as_models_write_them(text):
    assert small_transcript(grid_boxes((2, 3), (0, 0, 30, 20))).parse(text).tolist() == [0, 1, 2, 2, 2, 0]


def test_a_line_of_the_wrong_length_is_unknown_and_a_turned_line_is_read_as_seen():
    boxes = grid_boxes((2, 3), (0, 0, 30, 20))
    assert small_transcript(boxes).parse('["SN", "AAS"]').tolist() == [UNKNOWN] * 3 + [2, 2, 0]
    assert small_transcript(boxes[[0, 1, 2, 5, 4, 3]]).parse('["SNA", "AAS"]').tolist() == [0, 1, 2, 0, 2, 2]
    with pytest.raises(BadReply):
        small_transcript(boxes).parse('["SN", "AA"]')


def test_every_label_has_a_letter_of_its_own():
    assert len(set(letters(Legend(tuple(Label(name) for name in ["a", "A", "ß", "水", *map(str, range(30))]))))) == 34


def crops(*boxes):
    arguments = [json.dumps(dict(zip(("left", "top", "right", "bottom"), box, strict=False))) for box in boxes]
    calls = [
        {"id": f"c{at}", "type": "function", "function": {"name": "crop", "arguments": text}}
        for at, text in enumerate(arguments)
    ]
    return reply(None, finish="tool_calls", tool_calls=calls)


def test_our_crop_tool_shows_what_was_asked_for_and_each_crop_is_a_reveal():
    turns = crops((32, 0, 64, 32), (9, 9, 9, 9), (1, 2)), crops((-5, 400, 9999, 9999)), true_answer("frozenlake")
    result, requests = solve("frozenlake", script(*turns), "native_twi", size=64)
    assert (result.status, result.reveals, result.calls) == ("solved", 2, 3)
    assert np.array_equal(requests[1].images[-1][::2, ::2], problem("frozenlake")[1].scene.image[:32, 32:64])
    answers = [message for message in requests[1].body["messages"] if message["role"] == "tool"]
    assert [(answer["tool_call_id"], "Error" in answer["content"]) for answer in answers] == [
        ("c0", False),
        ("c1", True),
        ("c2", True),
    ]


@pytest.mark.parametrize(("limit", "reveals"), [({"rounds": 2}, 4), ({"crops": 3}, 3)])
def test_a_model_that_never_stops_cropping_is_stopped(limit, reveals):
    result, requests = solve("cube", script(crops((0, 0, 50, 50), (0, 0, 9, 9))), "native_twi", **limit)
    assert (result.status, result.reveals, requests[-1].body["tool_choice"]) == ("unreadable", reveals, "none")


@pytest.mark.parametrize("each_turn", [4, 40])
def test_at_a_servers_limit_on_pictures_the_model_answers_from_those_it_has(each_turn):
    def azure(request):
        if len(request.images) > 12:
            return failure(400, "Exceeded maximum number of images (12) allowed in the request.")
        last = request.body.get("tool_choice") == "none"
        return true_answer("frozenlake")(request) if last else crops(*[(0, 0, 9, 9)] * each_turn)

    result, requests = solve("frozenlake", azure, "native_twi", size=32, examples=False)
    assert result.status == "solved" and result.reveals == len(requests[-1].images) - 1 == 10
    assert result.calls == result.costs.perception.paid_calls < len(requests)


def test_a_refusal_that_fewer_crops_do_not_mend_is_no_wrong_answer():
    with pytest.raises(ModelError, match="spend limit"):
        solve("frozenlake", script(crops((0, 0, 9, 9)), failure(400, "spend limit reached")), "native_twi")


def test_tools_go_through_responses_where_the_chat_api_refuses_them():
    box = json.dumps({"left": 0, "top": 0, "right": 9, "bottom": 9})
    called = [
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "crop", "arguments": box},
    ]

    def openai(request):
        if request.path != "/v1/responses":
            return Response({"error": {"message": "Not with function tools.", "param": "reasoning_effort"}}, 400)
        said = [{"type": "message", "content": [{"type": "output_text", "text": true_answer("frozenlake")(request)}]}]
        return Response({"status": "completed", "output": said if len(request.body["input"]) > 1 else called})

    domain, instance = problem("frozenlake")
    with FakeServer(openai) as server:
        agent = Agent(domain, method="native_twi", model=server.settings(reasoning_effort="low"))
        results = [agent.solve(instance.scene) for _ in range(2)]
    assert [(result.status, result.reveals, result.calls) for result in results] == [("solved", 1, 2)] * 2
    body = server.requests[-1].body
    assert len(server.requests) == 5 and (body["reasoning"], body["tools"][0]["name"]) == ({"effort": "low"}, "crop")
    assert body["input"][1:3] == called and body["input"][3]["call_id"] == "call_1"
    assert body["input"][4]["content"][-1]["type"] == "input_image"


CROPPING = """
from PIL import Image
import matplotlib.pyplot as plt
picture = Image.open('/mnt/data/a.png')
def part(box):
    return picture.resize((9, 9))
for y in range(0, 512, 128):
    display(*[picture.crop((x, y, x + 256, y + 128)) for x in (0, 256)])
"""


@pytest.mark.parametrize(
    ("code", "status"), [(CROPPING, "solved"), (CROPPING + "print(picture.getpixel((1, 1)))", "unreadable")]
)
def test_the_code_interpreter_is_held_to_cropping(code, status):
    def respond(request):
        said = [{"type": "output_text", "text": true_answer("frozenlake")(request)}]
        ran = {"type": "code_interpreter_call", "code": code, "outputs": [{"type": "image"}]}
        output = [{"type": "reasoning"}, ran, {"type": "message", "content": said}]
        return Response({"error": None, "output": output, "usage": {"input_tokens": 900, "output_tokens": 100}})

    result, (request,) = solve("frozenlake", respond, "native_twi", tool="code_interpreter")
    assert (request.path, request.body["tools"][0]["type"]) == ("/v1/responses", "code_interpreter")
    assert (result.status, result.reveals, result.costs.perception.billed_tokens) == (status, 8, 1000)
    assert status == "solved" or "crop-only rule: its code calls getpixel" in result.reason


@pytest.mark.parametrize(
    "code", ["a = np.array(im)", "im.load()[0, 0]", "from cv2 import imread as open", "!convert a.png txt:", "f[0](im)"]
)
def test_other_ways_to_the_pixels_break_the_rule(code):
    assert broken_rule([CROPPING, code]) and not count_crops(code)
