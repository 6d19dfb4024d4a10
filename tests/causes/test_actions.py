"""Noting what a program does changes nothing, and its remedies can be tried from outside."""

import json

import pytest

pytestmark = pytest.mark.warm

TRAINING = """
    import os, random, tempfile, time
    from concurrent.futures import ThreadPoolExecutor, as_completed
    import numpy as np
    import torch

    def late(i):
        time.sleep(0.2 * ((i + turn) % 3))
        return float(i)

    turn = len(os.listdir("turns"))
    open(f"turns/{{turn}}", "w").close()
    torch.manual_seed(0)
    model = torch.nn.Linear(4, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    {values}
    for value in values:
        model(torch.tensor([value] * 4)).square().sum().backward()
        optimizer.step()
"""
LOADER = """class Slow(list):
        def __getitem__(self, i): return late(i)
    loader = torch.utils.data.DataLoader(Slow(range(3)), None, num_workers=3, in_order=False)
    values = list(loader)"""
THREADS = """futures = [ThreadPoolExecutor().submit(late, i) for i in range(3)]
    values = [one.result() for one in as_completed(futures)]"""
LISTING = """with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        for i in range(3): open(f"{folder}/{(i + turn) % 3}", "w").close()
        values = [float(name) for name in os.listdir(folder)]"""


def write(shell, values):
    (shell.folder / "turns").mkdir(exist_ok=True)
    return shell.write("train.py", TRAINING.format(values=values))


@pytest.mark.cold
@pytest.mark.long
@pytest.mark.parametrize(
    ("values", "tried"),
    [
        ("values = np.random.default_rng().random(3).tolist()", "private generator"),
        ("values = [random.Random().random()]", "private generator"),
        (THREADS, "handed out"),
        ("values = [float(word) for word in {str(i / 64) for i in range(16)}]", "PYTHONHASHSEED"),
        (LOADER, "in_order=True"),
        (LISTING, "sorted"),
    ],
    ids=["numpy", "python", "threads", "set", "loader", "listing"],
)
def test_the_fitting_remedy_is_tried_first(shell, values, tried):
    command = ["reprocheck", "check", "--try-remedy", "--json", "--", "python", write(shell, values)]
    answer = json.loads(shell.run(*command, status=None).stdout)
    if tried == "sorted" and answer["verdict"] == "identical":
        pytest.skip("/dev/shm lists its files in one order, however they were made")
    (trial,) = answer["check"]["remedies"]
    assert tried in trial["remedy"] and trial["worked"]


def test_generators_that_are_seeded_or_unused_are_not_blamed(shell):
    script = write(
        shell,
        """seeded, later, unused = np.random.RandomState(0), np.random.RandomState(), np.random.default_rng()
    own, idle = random.Random(), random.Random()
    later.seed(1), own.seed(2)
    values = [turn + seeded.rand() + later.rand() + own.random()]""",
    )
    for side in "ab":
        shell.record(side, "python", script)
    first = shell.diff()["first"]
    assert "No recorded generator" in first["remedy"] and "seed" not in " ".join(first["evidence"])


def test_watched_functions_behave_as_before(shell):
    script = shell.write(
        "train.py",
        """
        import copy, inspect, pickle, random
        import numpy as np
        import torch

        for function in (random.seed, np.random.seed, np.random.default_rng, torch.set_rng_state):
            pickle.loads(pickle.dumps(function))
        type("Settings", (), {"seed": random.seed})().seed(1)
        random.seed(a=3), np.random.seed([1, 2]), torch.manual_seed(-1)
        print(random.random(), np.random.rand(), torch.rand(1), copy.deepcopy(random.Random("x")).random())
        model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Dropout())
        print(model.load_state_dict(state_dict={}, strict=False), model.train(mode=False) is model)
        print(inspect.signature(model.load_state_dict))
        graphs = []

        @torch.compile(backend=lambda graph, inputs: graphs.append(len(graph.graph.nodes)) or graph)
        def evaluate(x):
            model.eval()
            x = model(x)
            random.seed(0)
            model.train()
            return x + 1

        print(evaluate(torch.ones(2)), graphs, model.training)
        try:
            model.train("no")
        except ValueError as error:
            print(error)
        """,
    )
    assert shell.record("a", "python", script).stdout == shell.run("python", script).stdout


def test_only_the_words_that_differ_are_shown(shell):
    script = shell.write("run.sh", "exec $1 9")
    for side, words in (("a", "--lr 0.1 --seed 3 -v"), ("b", "--lr 0.2 --seed 3")):
        shell.record(side, "sh", script, shell.compile_c("steps"), *words.split())
    assert (
        "command: ... --lr 0.1 ... -v -> ... --lr 0.2 ..." in shell.run("reprocheck", "diff", "a", "b").stdout
    )
