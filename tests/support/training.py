"""Records tests/programs/trainer.c, whose settings are given as keywords."""

import shlex

LAUNCHER_PREFIXES = ("SLURM_", "OMPI_", "PMI", "PET_", "RANK", "NODE_RANK", "GROUP_RANK", "WORLD_SIZE")


class Trainer:
    def __init__(self, shell, program):
        self.shell = shell
        self.program = program
        shell.env = {key: value for key, value in shell.env.items() if not key.startswith(LAUNCHER_PREFIXES)}

    def command(self, **settings):
        return ["env", *(f"{key.upper()}={value}" for key, value in settings.items()), self.program]

    def record(self, name, *options, exits=0, env=None, **settings):
        return self.shell.record(name, *self.command(**settings), options=options, status=exits, env=env)

    def record_ranks(self, name, *options, ranks=(0, 1, 2), **settings):
        for rank in ranks:
            self.record(name, "--part", rank, *options, rank=rank, world=3, **settings)

    def zoom(self, answer):
        """Runs the commands that a diff suggests, and returns the answer of the last."""
        *records, diff = answer["first"]["zoom"]["commands"]
        for command in records:
            self.shell.run("sh", "-c", command)
        return self.shell.diff(*shlex.split(diff)[2:])
