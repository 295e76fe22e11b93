import json

from commands import load, pitwi, results, rows
from PIL import Image

DOORKEY = "MiniGrid-DoorKey-6x6-v0"


def test_play_records_a_film_and_keeps_other_files(tmp_path, capsys):
    film = tmp_path / "film.gif"
    for _ in range(2):
        assert pitwi("play", DOORKEY, "--record", film, "--json") == 0
    answer = json.loads(capsys.readouterr().out.splitlines()[-1])
    with Image.open(film) as image:
        assert answer["success"] and image.n_frames == answer["steps"] + 1
    Image.new("P", (4, 4)).save(theirs := tmp_path / "theirs.gif")
    before = theirs.read_bytes()
    assert pitwi("play", DOORKEY, "--record", theirs) == 1 and theirs.read_bytes() == before


def test_what_cannot_be_played_is_refused(capsys):
    for words in (["CartPole-v1"], ["FrozenLake-v9"], [DOORKEY, "--set", "domain.slippery=false"]):
        assert pitwi("play", *words) == 1
    assert len(capsys.readouterr().err.splitlines()) == 3


def test_a_run_plays_resumes_and_keeps_replays(tmp_path, monkeypatch):
    from pitwi.envs.arenas.benchmark import Arena

    command, game = ["run", "domain=play", "domain.env=FrozenLake-v1", "episodes=3"], Arena.game
    assert pitwi(*command, f"out={tmp_path / 'whole'}") == 0

    def interrupted(arena, seed, episode):
        if episode == 2:
            raise KeyboardInterrupt
        return game(arena, seed, episode)

    with monkeypatch.context() as patched:
        patched.setattr(Arena, "game", interrupted)
        assert pitwi(*command, f"out={tmp_path / 'parts'}") == 130
    assert pitwi(*command, f"out={tmp_path / 'parts'}") == 0
    assert results(tmp_path / "parts") == results(tmp_path / "whole")
    assert rows(tmp_path / "whole")[0]["reveals"] > 0 and load(tmp_path / "whole")["scores"]["Steps"] > 5
    assert load(tmp_path / "whole", "replays/0.json")["moments"][0]["plan"]
