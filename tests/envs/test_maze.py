from dataclasses import replace

import cv2
import numpy as np
import pytest
from fakes import FakeServer
from maze_pictures import Maze, carve, draw, jpeg, photograph, saved
from maze_styles import game, plotted, seamed, shown, with_filled_ends, with_seams, worksheet
from PIL import Image, ImageDraw, ImageOps

from pitwi import Agent, PitwiError, draw_result

GREEN, RED, BLUE = (0, 255, 0), (255, 0, 0), (0, 0, 255)


@pytest.fixture(scope="module")
def agent():
    return Agent("maze")


@pytest.fixture
def maze():
    return Maze(carve(np.random.default_rng(1), 6, 8), (1, 1), (11, 15), stride=2)


def picture(maze, wall=2, room=22, marks=None):
    """The maze with each marked room or wall filled in a colour. By default the ends are green and red."""
    pixels = np.where(maze.walls[..., None], 0, [255] * 3).astype(np.uint8)
    for place, colour in ({maze.start: GREEN, maze.goal: RED} if marks is None else marks).items():
        pixels[place] = colour
    for axis, side in enumerate(maze.walls.shape):
        pixels = pixels.repeat(np.resize([wall, room], side), axis)
    return pixels


def walk(maze, plan):
    moves = [{"left": (0, -1), "down": (1, 0), "right": (0, 1), "up": (-1, 0)}[step] for step in plan]
    return [tuple(place) for place in np.cumsum([maze.start, *np.repeat(moves, maze.stride, 0)], axis=0).tolist()]


@pytest.mark.parametrize("seed", range(600, 608))
def test_drawn_mazes_get_a_shortest_path(agent, seed):
    rng = np.random.default_rng(seed)
    image, maze = draw(rng)
    assert maze.is_solved_by(agent.solve(saved(rng, image)).plan)


@pytest.mark.parametrize(
    ("style", "seed"),
    [(plotted, 101), (shown, 101), (game, 101), (game, 13144), (game, 9022), (game, 19052), (worksheet, 22)],
)
def test_other_programs_mazes_get_a_shortest_path(agent, style, seed):
    image, maze = style(np.random.default_rng(seed))
    assert maze.is_solved_by(agent.solve(image).plan)


@pytest.mark.parametrize(("wall", "room", "stride"), [(1, 1, 1), (9, 9, 1), (1, 2, 2), (1, 9, 2), (12, 4, 2)])
def test_steps_go_by_blocks_only_where_walls_are_as_thick_as_corridors(agent, maze, wall, room, stride):
    maze.stride = stride
    result = agent.solve(picture(maze, wall, room))
    assert maze.is_solved_by(result.plan)
    assert (result.start, result.goal) == (((0, 0), (5, 7)) if stride == 2 else (maze.start, maze.goal))


def test_green_starts_and_otherwise_the_top_left_and_the_user_overrides(agent, maze):
    result = agent.solve(picture(maze, marks={maze.start: RED, maze.goal: GREEN}))
    assert (result.start, result.goal) == ((5, 7), (0, 0))
    assert "from the cell at row 5, column 7 to the cell at row 0, column 0" in result.notes[0]
    assert agent.solve(picture(maze, marks={maze.start: BLUE, maze.goal: BLUE})).start == (0, 0)
    assert agent.solve(picture(maze), start=(5, 7)).goal == (0, 0)
    assert agent.solve(picture(maze), goal=(2, 3)).start == (0, 0)
    assert maze.is_solved_by(agent.solve(picture(maze, marks={}), start=(0, 0), goal=(5, 7)).plan)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_ends_in_doubt_are_asked_for(agent, maze, count):
    with pytest.raises(PitwiError, match=f"{count} marked cell.*--start and --goal"):
        agent.solve(picture(maze, marks=dict.fromkeys([(1, 1), (5, 5), (11, 15)][:count], BLUE)))


def test_hints_that_do_not_fit_are_refused(agent, maze):
    assert maze.is_solved_by(agent.solve(picture(maze), grid=(6, 8)).plan)
    for hints, message in [({"grid": (5, 8)}, "found no maze"), ({"start": (6, 0)}, "outside the 6x8")]:
        with pytest.raises(PitwiError, match=message):
            agent.solve(picture(maze), **hints)
    with pytest.raises(PitwiError, match="in a wall"):
        agent.solve(picture(maze, 9, 9), start=(0, 0))


def test_a_blocked_maze_has_no_plan_and_check_names_the_wall(agent, maze):
    plan = agent.solve(picture(maze)).plan
    maze.walls[walk(maze, plan)[9]] = True
    assert agent.solve(picture(maze)).status == "no_plan"
    report = agent.check(picture(maze), plan)
    assert (report.legal, report.first_illegal_step) == (False, 5)


@pytest.mark.parametrize("along", [1, 9, 10])
def test_something_unknown_on_the_way_is_named(agent, maze, along):
    place = walk(maze, agent.solve(picture(maze)).plan)[along]
    result = agent.solve(picture(maze, marks={maze.start: GREEN, maze.goal: RED, place: BLUE}))
    assert result.status == "unreadable"
    assert f"row {place[0] // 2}, column {place[1] // 2}" in result.reason


@pytest.mark.parametrize(("fills", "colour"), [(False, GREEN), (True, (0, 130, 0)), (True, (120, 120, 160))])
def test_a_coloured_wall_beside_a_mark_is_named(agent, maze, fills, colour):
    edge = walk(maze, agent.solve(picture(maze)).plan)[1]
    image = Image.fromarray(
        picture(maze, marks={maze.goal: RED, edge: colour} | ({maze.start: GREEN} if fills else {}))
    )
    ImageDraw.Draw(image).ellipse([7, 7, 18, 18], GREEN)
    result = agent.solve(image)
    assert result.status == "unreadable"
    assert f"edge of the cell at row {edge[0] // 2}, column {edge[1] // 2}" in result.reason


@pytest.mark.parametrize("quality", [None, 70])
@pytest.mark.parametrize("width", [2, 8])
@pytest.mark.parametrize(
    ("floor", "walls", "ends"),
    [
        ("white", "black", ("green", "darkred")),
        ("white", "black", ("darkgrey", "purple")),
        ("white", "grey", (GREEN, RED)),
        ("black", "blue", ("lightgreen", "salmon")),
    ],
)
def test_the_edge_of_a_filled_end_is_no_wall(agent, maze, floor, walls, ends, width, quality):
    image = with_filled_ends(maze, floor, walls, ends, width)
    assert maze.is_solved_by(agent.solve(jpeg(image, quality) if quality else image).plan)


@pytest.mark.parametrize("width", [2, 8])
def test_a_wall_beside_a_filled_end_stands(agent, maze, width):
    path = walk(maze, agent.solve(picture(maze)).plan)
    for place in (path[1], path[len(path) // 4 * 2 + 1]):
        maze.walls[place] = True
        assert agent.solve(with_filled_ends(maze, "white", "grey", (GREEN, RED), width)).status == "no_plan"
        maze.walls[place] = False


@pytest.mark.parametrize("margin", [0, 30])
@pytest.mark.parametrize("seams", ["white", "lightgrey", "black"])
def test_seams_between_blocks_are_neither_corridors_nor_walls(agent, maze, seams, margin):
    maze.stride = 1
    image = ImageOps.expand(with_seams(maze, "white", "black", seams, 16), margin, "white")
    assert maze.is_solved_by(agent.solve(image).plan)


def test_thin_walls_among_blocks_are_not_taken_for_seams(agent, maze):
    maze.stride = 1
    image = with_seams(maze, "white", "black", "white", 16, width=0)
    for row, column in np.argwhere(~maze.walls[:, 1:] & ~maze.walls[:, :-1])[::2].tolist():
        ImageDraw.Draw(image).rectangle([16 * column + 15, 16 * row, 16 * column + 16, 16 * row + 15], "black")
    with pytest.raises(PitwiError, match="cannot tell the maze's ends"):
        agent.solve(image)


def test_few_walls_across_do_not_make_the_cells_twice_as_wide(agent):
    walls = np.pad(np.zeros((9, 11), bool), 1, constant_values=True)
    for row, column in [(2, 1), (2, 5), (4, 3), (4, 9), (6, 1), (6, 5), (6, 7), (6, 11), (7, 8)]:
        walls[row, column] = True
    maze = Maze(walls, (3, 9), (9, 1), 2)
    assert maze.is_solved_by(agent.solve(with_filled_ends(maze, "white", "black", (GREEN, RED), 2)).plan)


def test_an_end_in_the_colour_of_the_walls_drops_no_column(agent):
    walls = np.ones((5, 15), bool)
    walls[1::2, 1:-1] = walls[2, [7, 11, 13]] = False
    image = with_filled_ends(Maze(walls, (3, 1), (3, 5), 2), "white", "grey", ("grey", "purple"), 2, pitch=14)
    with pytest.raises(PitwiError):
        agent.solve(image)


@pytest.mark.parametrize(("wall", "room"), [(1, 1), (8, 8), (2, 22)])
def test_a_solution_that_is_drawn_in_can_be_walked(agent, maze, wall, room):
    line = dict.fromkeys(walk(maze, agent.solve(picture(maze)).plan), BLUE)
    maze.stride = 1 if wall == room else 2
    assert maze.is_solved_by(agent.solve(picture(maze, wall, room, line | {maze.start: GREEN, maze.goal: RED})).plan)


def test_walls_that_would_make_a_maze_of_their_own_are_not_walked(agent):
    drawing = """
        ###############
        #.......#.....#
        #.###.#.#.###.#
        #.#...#..S#...#
        #.#.###.#####.#
        #.#...#.....#.#
        #.#.#######.#.#
        #.#.#.....#.#.#
        #.#.#.###.###.#
        #.#.#...#...#.#
        #.#####.#.#.#.#
        #.#..G..#.#.#.#
        #.#.#####.###.#
        #.......#.....#
        ###############
    """
    maze = Maze(np.array([list(row) for row in drawing.split()]) == "#", (3, 9), (11, 5), stride=1)
    assert maze.is_solved_by(agent.solve(picture(maze, 16, 16)).plan)


def not_mazes():
    rng = np.random.default_rng(0)
    yield np.zeros((1, 1, 3), np.uint8)
    yield np.full((90, 90, 3), 200, np.uint8)
    yield rng.integers(256, size=(90, 120, 3), dtype=np.uint8)
    yield np.kron(np.indices((8, 8)).sum(0) % 2, np.ones((20, 20)))
    pen = ImageDraw.Draw(rings := Image.new("RGB", (300, 300), "white"))
    for radius in range(30, 150, 25):
        pen.arc((150 - radius, 150 - radius, 150 + radius, 150 + radius), radius, radius + 330, "black", 3)
    yield rings
    ImageDraw.Draw(text := Image.new("RGB", (300, 200), "white")).text(
        (5, 5), "This is no maze at all.\n" * 12, "black"
    )
    yield text


@pytest.mark.parametrize("image", list(not_mazes()))
def test_what_is_no_maze_is_refused(agent, image):
    with pytest.raises(PitwiError, match="found no maze"):
        agent.solve(image, start=(1, 1), goal=(2, 2))


def test_two_mazes_are_refused(agent, maze):
    one = np.asarray(ImageOps.expand(Image.fromarray(picture(maze)), 17, "white"))
    with pytest.raises(PitwiError, match="more than one maze"):
        agent.solve(np.hstack([one, one]))


def test_without_appearance_each_wall_is_read(maze):
    shared, single = (
        Agent("maze", appearance=on).solve(jpeg(Image.fromarray(picture(maze)), 80)) for on in (True, False)
    )
    assert maze.is_solved_by(single.plan)
    assert shared.reveals < len(single.plan) < single.reveals


def test_a_photo_is_straightened_and_drawn_on(agent, maze):
    photo = photograph(np.random.default_rng(3), ImageOps.expand(Image.fromarray(picture(maze, 4, 44)), 50, "white"))
    result = agent.solve(photo)
    assert maze.is_solved_by(result.plan)
    drawn, red, green, blue = np.asarray(draw_result(result, agent.domain)), *np.asarray(photo, int).transpose(2, 0, 1)
    assert drawn.shape[1::-1] == photo.size
    x, y = np.rint(cv2.findNonZero((green > 2 * np.maximum(red, blue) + 40).view(np.uint8)).reshape(-1, 2).mean(0))
    assert drawn[int(y), int(x)].tolist() == [0xE0, 0x26, 0x1C]  # The plan starts on the photo's green mark.


@pytest.mark.parametrize("seed", [2112, 3116, 17070])
def test_a_crooked_view_or_a_part_of_a_photographed_maze_is_refused(agent, seed):
    image, _ = draw(rng := np.random.default_rng(seed), 25, printed=True)
    with pytest.raises(PitwiError, match=r"found no maze|cannot tell the maze's ends"):
        agent.solve(photograph(rng, image))


@pytest.mark.parametrize("seed", [11026, 11075, 11141, 11200, 15011])
def test_a_scrap_of_a_drawing_is_not_taken_for_a_maze(agent, seed):
    with pytest.raises(PitwiError, match=r"found no maze|cannot tell the maze's ends|more than one maze"):
        agent.solve(seamed(np.random.default_rng(seed))[0])


@pytest.mark.parametrize("seed", [2129, 13161, 19051])
def test_a_photographed_maze_is_read_whole_and_not_in_negative(agent, seed):
    image, maze = draw(rng := np.random.default_rng(seed), 25, printed=True)
    assert maze.is_solved_by(agent.solve(photograph(rng, image)).plan)


def test_the_shared_mazes_are_solved(agent, outside_data):
    files = sorted((outside_data / "mazes").glob("*.jpg"))
    assert len(files) == 24
    for file in files:
        assert agent.solve(file).plan == file.with_suffix(".txt").read_text().strip().split(", "), file.name
    assert len(agent.solve(outside_data.parent / "faults/thin_walls.png").plan) == 24


def test_a_model_reads_the_walls(maze):
    def look(request):
        """Say `wall` for a crop that has any black."""
        return "wall" if request.images[-1].max(-1).min() < 30 else "floor"

    with FakeServer(look) as server:
        result = Agent("maze", reader="vlm", model=server.settings(), batch=1).solve(picture(maze))
    assert maze.is_solved_by(result.plan)
    assert result.costs.perception.paid_calls > 0


def test_cells_in_doubt_are_marked(agent, maze):
    result = replace(agent.solve(picture(maze, 4, 44)), doubtful=[20])
    left, top, right, bottom = result.scene.task.boxes[20]
    rows, columns = np.nonzero((np.asarray(draw_result(result, agent.domain)) == (0, 0xC8, 0xFF)).all(-1))
    assert [columns.min(), rows.min(), columns.max(), rows.max()] == pytest.approx([left, top, right, bottom], abs=2)


def test_a_dot_beside_a_gap_says_which_end_it_is_and_a_table_does_not(agent, maze):
    maze.walls[0, 1] = maze.walls[-1, -2] = False
    page = np.array(ImageOps.expand(Image.fromarray(picture(maze, marks={})), 30, "white"))
    page[:12] = RED
    assert agent.solve(page).start == (0, 0)
    page[-22:-10, -50:-38] = GREEN
    assert agent.solve(page).start == (5, 7)
