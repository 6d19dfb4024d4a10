"""The state that a step leaves behind is found afresh, however it changes between steps."""

import pytest

pytestmark = pytest.mark.warm

SCRIPT = """
    import collections
    import sys
    import torch

    class Elsewhere(dict):
        def __init__(self):
            self.tables = collections.defaultdict(dict)

        def __getitem__(self, key):
            return self.tables[key]

        def get(self, key):
            return self.tables.get(key)

    class Hiding(collections.UserDict, dict):
        pass

    class Idle(torch.optim.Optimizer):
        def step(self):
            pass

    model = torch.nn.Linear(1, 1)
    model.register_buffer("mean", torch.zeros(1))
    optimizer = Idle(model.parameters(), {})
    optimizer.state = eval(sys.argv[1])
    for change in sys.argv[2:]:
        weight, bias = optimizer.state[model.weight], optimizer.state[model.bias]
        exec(change)
        optimizer.step()
        optimizer.step()
"""

CHANGES = [
    ("", {}),
    ("bias['a'] = torch.ones(2)", {"a of bias": 2}),
    ("bias['a'] = torch.ones(3)", {"a of bias": 3}),
    ("bias['b'] = bias.pop('a')", {"b of bias": 3}),
    ("weight['b'] = bias.pop('b')", {"b of weight": 3}),
    ("weight['c'] = torch.ones(4)", {"b of weight": 3, "c of weight": 4}),
    ("weight['b'] = weight.pop('b')", {"b of weight": 3, "c of weight": 4}),
    ("weight['b'] = None", {"c of weight": 4}),
    ("weight.clear(); model.register_buffer('late', torch.ones(5))", {"late": 5}),
]


@pytest.mark.parametrize(
    "state",
    [
        "collections.defaultdict(dict)",
        "collections.defaultdict(collections.OrderedDict)",
        "collections.defaultdict(Hiding)",
        "Elsewhere()",
    ],
)
def test_each_tensor_of_the_state_keeps_its_own_name(shell, state):
    shell.record("a", "python", shell.write("train.py", SCRIPT), state, *(change for change, _ in CHANGES))
    for step in range(2 * len(CHANGES)):
        (mark,) = (event for event in shell.show("a", "--step", step)["events"] if event["kind"] == "state")
        lengths = {read["name"]: read["sizes"][0] for read in mark["reads"]}
        assert lengths == {"weight": 1, "bias": 1, "mean": 1} | CHANGES[step // 2][1]
        assert mark["name"] == "Idle.step"
