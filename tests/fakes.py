"""A loopback OpenAI-compatible server for tests.

    with FakeServer(script("ice", failure(429), reply("hole", usage=False))) as server:
        Agent(..., reader="vlm", model=server.settings())

A behaviour is a function from a `Request` to a text or a `Response`. `script` plays a list, and `Looker`
really names crops and sheets from the pixels that it is sent.
"""

import base64
import io
import json
import re
import threading
import time
from dataclasses import dataclass, field
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from PIL import Image

from pitwi.perception.readers.sheets import CAPTION, FRAME, GROUND
from pitwi.perception.readers.vlm import VlmReader
from pitwi.perception.reveal import Misreads, RevealOperator
from pitwi.protocols import Crop
from pitwi.task import Label, Legend
from pitwi.vlm.client import ModelClient, ModelSettings

INPUT_TOKENS, OUTPUT_TOKENS = 100, 7  # what every reply reports


@dataclass
class Request:
    path: str
    headers: dict
    """With names in lower case."""
    body: dict

    @cached_property
    def parts(self):
        contents = [message.get("content") or [] for message in self.body.get("messages") or self.body["input"]]
        return [part for c in contents for part in ([{"text": c}] if isinstance(c, str) else c)]

    @property
    def text(self):
        return "\n".join(part["text"] for part in self.parts if "text" in part)

    @cached_property
    def images(self):
        links = [part["image_url"] for part in self.parts if "image_url" in part]
        encoded = [(link if isinstance(link, str) else link["url"]).partition(",")[2] for link in links]
        return [np.asarray(Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB")) for data in encoded]


@dataclass
class Response:
    body: dict | str | None
    """`None` drops the connection."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0.0
    trickle: float = 0.0
    """The seconds for which spaces are sent before the body, as gateways do to keep a connection open."""


def reply(text, *, finish="stop", usage=True, delay=0.0, **message):
    """A chat completion. Further keywords, such as `refusal` or `tool_calls`, go into its message."""
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text, **message}}
    counts = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS} if usage else None
    return Response({"object": "chat.completion", "choices": [choice], "usage": counts}, delay=delay)


def failure(status, message="it went wrong", code=None, **headers):
    names = {name.replace("_", "-"): value for name, value in headers.items()}
    return Response({"error": {"message": message, "type": code, "code": code}}, status, names)


def script(*steps):
    """A behaviour that plays texts, responses or behaviours in turn, and then repeats the last."""
    left = list(steps)

    def play(request):
        step = left.pop(0) if len(left) > 1 else left[0]
        return step(request) if callable(step) else step

    return play


class Looker:
    """A model that sees: it names each crop of the last picture by the legend's nearest example.

    Args:
        misread: the share of its answers that are wrong, at random.
        largest_sheet: on larger sheets, it gives every crop the first one's name.
    """

    def __init__(self, legend, misread=0.0, largest_sheet=64, seed=0):
        self.names, self.misread, self.largest_sheet = legend.names, misread, largest_sheet
        self.labels = [index for index, label in enumerate(legend.labels) for _ in label.examples]
        self.sprites = np.stack([_thumbnail(sprite) for label in legend.labels for sprite in label.examples])
        self.rng = np.random.default_rng(seed)

    def __call__(self, request):
        picture = request.images[-1]
        if not (sheet := re.search(r"holds (\d+) crops", request.text)):
            return self.name(picture)
        count = int(sheet[1])
        columns = int(np.ceil(np.sqrt(count)))
        pitch = picture.shape[1] // columns
        corners = [(i // columns * pitch + CAPTION, i % columns * pitch + FRAME // 2) for i in range(count)]
        names = [self.name(picture[top:, left:][: pitch - FRAME, : pitch - FRAME]) for top, left in corners]
        names = names if count <= self.largest_sheet else names[:1] * count
        return "\n".join(f"{number}: {name}" for number, name in enumerate(names, 1))

    def name(self, tile):
        filled = np.flatnonzero((tile != GROUND).any((1, 2)))
        border = min(filled[0], len(tile) - 1 - filled[-1]) if len(filled) else 0
        crop = _thumbnail(tile[border : len(tile) - border, border : len(tile) - border])
        label = self.labels[np.abs(self.sprites - crop).mean((1, 2, 3)).argmin()]
        if self.misread and self.rng.random() < self.misread:
            label = (label + self.rng.integers(1, len(self.names))) % len(self.names)
        return self.names[label]


def _thumbnail(pixels):
    return np.asarray(Image.fromarray(pixels).resize((8, 8), Image.Resampling.BOX), float)


def colour_legend():
    colours = {"red": (250, 0, 0), "green": (0, 250, 0), "blue": (0, 0, 250), "white": (250, 250, 250)}
    return Legend(
        tuple(Label(name, (np.full((8, 8, 3), rgb, np.uint8),), f"a {name} square") for name, rgb in colours.items())
    )


def make_reveal_operator(model, batch=1, reader=None, seed=0, **misreads):
    operator = RevealOperator(
        reader or VlmReader(), ModelClient(ModelSettings.parse(model)), Misreads(**misreads), (seed,)
    )
    operator.batch = batch
    return operator


def read_colours(model):
    """Work for another process, which can import this module but not a test's."""
    legend = colour_legend()
    return read_crops(make_reveal_operator(model), [Crop(label.examples[0]) for label in legend.labels] * 5, legend)


def read_crops(operator, crops, legend, rng=None):
    """Each crop counts as the look at a cell to which its view belongs."""
    return operator.read(crops, [operator.views.index(crop.view) for crop in crops], legend, rng)[0]


class FakeServer:
    """Serves a behaviour on 127.0.0.1 within a `with` block, and keeps every request."""

    def __init__(self, behaviour):
        self.behaviour = behaviour
        self.requests = []
        self.most_at_once = self._at_once = 0
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def settings(self, **more):
        """The `model` settings that lead here, with no cache and no waiting between tries."""
        return {"name": "fake", "base_url": self.url, "cache": False, "backoff": 0, **more}

    def client(self, **more):
        return ModelClient(ModelSettings.parse(self.settings(**more)))

    def overrides(self):
        """The same for a command line."""
        return ["model.name=fake", f"model.base_url={self.url}", "model.backoff=0"]

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
            response = self.behaviour(request)
        response = reply(response) if isinstance(response, str) else response
        time.sleep(response.delay)
        with self._lock:
            self._at_once -= 1
        return response


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.fake.answer(Request(self.path, headers, body))
        if response.body is None:
            self.close_connection = True
            return
        data = (response.body if isinstance(response.body, str) else json.dumps(response.body)).encode()
        spaces = round(response.trickle / 0.05)
        sent = {"content-type": "application/json", "content-length": spaces + len(data), **response.headers}
        try:
            self.send_response(response.status)
            for name, value in sent.items():
                self.send_header(name, str(value))
            self.end_headers()
            for _ in range(spaces):
                self.wfile.write(b" ")
                time.sleep(0.05)
            self.wfile.write(data)
        except ConnectionError:  # The client timed out.
            self.close_connection = True

    def log_message(self, *_):
        pass
