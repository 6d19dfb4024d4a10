"""Runs of several ranks and parts. PyTorch's use gloo on loopback."""

import shutil
import socket
import subprocess
import sys

import pytest
from support.shell import ROOT, line_of, lines_in

SCRIPT = ROOT / "tests" / "programs" / "ranks.py"
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}


def torchrun(*options):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = [sys.executable, "-m", "torch.distributed.run"]
    return [*launcher, "--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}", *options]


def record_one_node(shell, name, *arguments):
    shell.record(name, *torchrun("--nproc-per-node=2"), SCRIPT, *arguments, env=LOOPBACK)


def record_two_nodes(shell, name, *arguments, options=()):
    launcher = torchrun("--nnodes=2", "--nproc-per-node=1")
    record = ["reprocheck", "record", "-o", name, *options, "--", *launcher]
    nodes = [
        shell.start(*record, f"--node-rank={node}", SCRIPT, *arguments, env=LOOPBACK, stderr=subprocess.PIPE)
        for node in (0, 1)
    ]
    for number, node in enumerate(nodes):
        words = node.communicate(timeout=900)[1]
        assert node.returncode == 0, words
        assert f"8 steps in part {number} of {name}\n" in words


@pytest.fixture(scope="module")
def launched(shared_shell):
    record_one_node(shared_shell, "a", 1)
    record_two_nodes(shared_shell, "b", 1, options=("--level", "step"))
    record_two_nodes(shared_shell, "c", 2)
    return shared_shell


def test_torchrun_records_every_rank(launched):
    shown = launched.show("a")
    assert (shown["complete"], shown["unseen"]) == (True, 0)
    assert sorted((process["rank"], process["steps"]) for process in shown["processes"]) == [(0, 8), (1, 8)]


def test_torchrun_on_two_nodes_is_certified_with_one(launched):
    launched.run("reprocheck", "certify", "a", "b", "-o", "c.json")
    assert "diverged at step 2\n" in launched.run("reprocheck", "verify", "c.json", "c", status=1).stdout


def test_torchrun_without_its_second_node_is_inconclusive(launched):
    shutil.copytree(launched.folder / "b", launched.folder / "half", ignore=shutil.ignore_patterns("part-1*"))
    answer = launched.diff("a", "half")
    assert answer["verdict"] == "inconclusive"
    assert "rank 1 of 2 is missing" in answer["doubts"][0]


def test_torchrun_faults_are_followed_through_ddp_sharding_sends_and_broadcasts(launched):
    answer = launched.diff("a", "c", "--all")
    assert origins(answer) == [
        (2, 1, "aten::mul"),
        (6, 1, "aten::sub"),
        (8, 1, "aten::add"),
        (8, 1, "aten::div"),
    ]
    assert {origin["cause"] for origin in answer["origins"]} == {"argument"}
    assert line_of(SCRIPT, "output * factor") in lines_in(answer["first"], SCRIPT)
    assert origins(launched.diff("a", "c")) == [(2, 1, "aten::mul")]


SPAWNED = """
import os, signal, torch, torch.distributed as dist

def work(rank):
    dist.init_process_group("gloo", init_method=f"file://{os.getcwd()}/store", rank=rank, world_size=2)
    ones = torch.ones(4)
    if rank == 1:
        ones.neg()
    else:
        dist.all_reduce(ones, async_op=True)
    open(f"ready{rank}", "w").close()
    while not os.path.exists(f"ready{1 - rank}"):
        os.sched_yield()
    os.kill(os.getpid(), signal.SIGKILL)

torch.multiprocessing.start_processes(work, nprocs=2, start_method="fork")
"""


def test_pytorch_ranks_without_a_launcher_are_known_before_their_first_step(shell):
    shell.record("a", sys.executable, shell.write("spawned.py", SPAWNED), env=LOOPBACK, status=1)
    stops = {process["rank"]: process["last_kernel"] for process in shell.show("a")["processes"]}
    assert stops == {0: "c10d::allreduce_ at spawned.py:9", 1: "aten::neg at spawned.py:7"}


def origins(answer):
    return [
        (origin["step"], origin["rank"], origin["a"] and origin["a"]["kernel"])
        for origin in answer["origins"]
    ]


@pytest.mark.parametrize("guilty", [0, 2])
@pytest.mark.parametrize("window", [(), ("--steps", "7:8")])
def test_the_rank_where_it_began_is_blamed(trainer, guilty, window):
    trainer.record_ranks("a", steps=8)
    trainer.record_ranks("b", *window, steps=8, fault="kernel", at=7, on=guilty)
    assert origins(trainer.shell.diff("a", "b", "--all")) == [(7, guilty, "gradient")]


def test_level_step_names_no_rank_when_all_differ_at_once(trainer):
    trainer.record_ranks("a", "--level", "step")
    trainer.record_ranks("b", "--level", "step", fault="kernel", at=7, on=2)
    assert origins(trainer.shell.diff()) == [(7, None, None)]


def test_a_collective_with_equal_inputs_is_itself_the_origin(trainer):
    trainer.record_ranks("a")
    trainer.record_ranks("b", fault="collective", at=7)
    answer = trainer.shell.diff()
    assert origins(answer) == [(7, 0, "all_reduce")]
    assert "No rank gave this collective a different input" in " ".join(answer["first"]["evidence"])


def test_a_missing_rank_is_inconclusive_and_puts_no_blame_on_the_collective(trainer):
    trainer.record_ranks("a")
    trainer.record_ranks("b", ranks=(0, 1))
    assert trainer.shell.diff()["verdict"] == trainer.shell.diff("b", "b")["verdict"] == "inconclusive"
    trainer.record_ranks("c", ranks=(0, 1), fault="kernel", at=7, on=2)
    answer = trainer.shell.diff("a", "c")
    assert origins(answer) == [(7, None, None)]
    assert "rank that is missing" in answer["first"]["evidence"][0]


def test_parts_gathered_into_one_folder_make_a_whole_run(trainer):
    trainer.record_ranks("a")
    for rank in range(3):
        trainer.record_ranks(f"node{rank}", ranks=[rank])
        shutil.copytree(trainer.shell.folder / f"node{rank}", trainer.shell.folder / "b", dirs_exist_ok=True)
    assert trainer.shell.diff()["verdict"] == "identical"


@pytest.mark.parametrize(
    "variable", ["SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "NODE_RANK", "RANK"]
)
def test_collectors_that_start_together_take_their_parts_from_the_launcher(trainer, variable):
    record = ("reprocheck", "record", "-o", "a", "--")
    nodes = [
        trainer.shell.start(
            *record, *trainer.command(rank=rank, world=3), env={variable: str(rank), "WORLD_SIZE": "3"}
        )
        for rank in range(3)
    ]
    assert [node.wait() for node in nodes] == [0, 0, 0]
    shown = trainer.shell.show("a")
    assert shown["complete"]
    assert [process["part"] for process in shown["processes"]] == ["0", "1", "2"]


def start_two_nodes(trainer, variables, *launcher_options):
    """Each waits for the other, as at a rendezvous."""
    script = 'touch "$0"; until [ -e 0 -a -e 1 ]; do sleep 0.05; done; exec $COMMAND'
    nodes = []
    for node in range(2):
        command = " ".join(map(str, trainer.command(rank=node, world=2)))
        env = {name: value.format(node=node) for name, value in variables.items()} | {"COMMAND": command}
        words = ("reprocheck", "record", "-o", "a", "--", "sh", "-c", script, node, *launcher_options)
        nodes.append(trainer.shell.start(*words, env=env))
    try:
        assert [node.wait(60) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.terminate()
    shown = trainer.shell.show("a")
    assert shown["complete"]
    return sorted(process["part"] for process in shown["processes"])


@pytest.mark.parametrize(
    ("variables", "options"),
    [
        ({"RANK": "0", "WORLD_SIZE": "2", "SLURM_STEP_NUM_TASKS": "2"}, ()),
        ({"SLURM_NTASKS": "2"}, ("--node_rank", "0")),
        ({}, ("--node_rank=0", "--rdzv_backend", "c10d")),
    ],
)
def test_a_rank_that_a_batch_script_gave_every_node_is_not_its_part(trainer, variables, options):
    assert start_two_nodes(trainer, variables | {"SLURM_PROCID": "{node}"}, *options) == ["0", "1"]


def test_nodes_that_claim_one_part_both_start_and_both_are_recorded(trainer):
    first, second = start_two_nodes(trainer, {"RANK": "0", "WORLD_SIZE": "2"})
    assert first == "0" and second.startswith("0-")


def test_nodes_that_only_the_rendezvous_numbers_share_the_run(trainer):
    assert len(set(start_two_nodes(trainer, {}, "--nnodes=2", "--rdzv-backend=c10d"))) == 2


def test_a_rank_that_no_launcher_set_makes_no_part(trainer):
    for adapter_rank in ("8", "16"):
        trainer.record("a", env={"RANK": adapter_rank})
    assert [process["part"] for process in trainer.shell.show("a")["processes"]] == ["0"]


def test_one_part_never_costs_another(trainer):
    shell = trainer.shell
    trainer.record_ranks("a")
    again = shell.run("reprocheck", "record", "-o", "a", "--part", 1, "--", "echo", "started")
    assert "already has the part '1'" in again.stderr and "without being recorded" in again.stderr
    assert again.stdout == "started\n"
    shell.write("broken", "#!/no/such/interpreter\n").chmod(0o755)
    shell.run("reprocheck", "record", "-o", "a", "--part", "new", "--", "./broken", status=127)
    trainer.record_ranks("a", ranks=[1])
    assert [process["part"] for process in shell.show("a")["processes"]] == ["0", "1", "2"]
    assert shell.show("a")["complete"]


@pytest.mark.parametrize(
    ("options", "job", "gap"),
    [
        (("--part", "2"), "8", "come from different jobs"),
        (("--part", "2", "--first-step", "3"), "7", "start at different steps"),
        (("--part", "again"), "7", "two parts hold rank 2"),
    ],
)
def test_parts_that_do_not_belong_together_are_no_whole_run(trainer, options, job, gap):
    trainer.record_ranks("a", env={"SLURM_JOB_ID": "7"})
    trainer.record("a", *options, rank=2, world=3, env={"SLURM_JOB_ID": job})
    shown = trainer.shell.show("a")
    assert not shown["complete"]
    assert gap in shown["gaps"][0]


def test_show_says_where_each_rank_stopped(trainer):
    trainer.record_ranks("a", ranks=[0], steps=7, status=1, exits=1)
    trainer.record_ranks("a", ranks=[1, 2], fault="crash", at=7, exits=137)
    text = trainer.shell.run("reprocheck", "show", "a").stdout
    assert "after update at train.py:6, in step 7 on rank 0" in text
    assert "gradient at train.py:8, in step 7 on rank 1" in text
    assert "gradient at train.py:8, in step 7 on rank 2" in text
