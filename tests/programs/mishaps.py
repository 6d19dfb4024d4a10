"""Training with a data loader's workers, to which things happen. It prints a hash of its weights.

wait    it waits at step 3 until it gets a line or Ctrl-C
fork    it forks at step 5 while other threads run operators
worker  a loader's worker is killed, which ends the program
"""

import contextlib
import hashlib
import os
import select
import signal
import sys
import threading

import torch


class Data(torch.utils.data.Dataset):
    def __len__(self):
        return 40

    def __getitem__(self, index):
        # In its first batch: fetching an earlier one from a dead worker would raise a second error.
        if "worker" in sys.argv and index == 6:
            os.kill(os.getpid(), signal.SIGKILL)
        return torch.arange(8.0).add(index).sin()


def wait():
    with contextlib.suppress(KeyboardInterrupt):
        print("waiting", os.getpid(), flush=True)
        while not select.select([sys.stdin], [], [], 0.05)[0]:  # a read could miss a signal just before it
            pass
    print("resumed", flush=True)


def fork_among_threads():
    enough = threading.Event()

    def work():
        while not enough.is_set():
            torch.ones(64).cumsum(0)

    # PyTorch sets up each operator at its first call, under a lock that a child forked meanwhile never gets.
    torch.ones(64).cumsum(0).neg()
    threads = [threading.Thread(target=work, daemon=True) for _ in range(2)]
    for thread in threads:
        thread.start()
    for _ in range(5):
        if not (child := os.fork()):
            signal.alarm(120)
            torch.ones(3).neg()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
    enough.set()
    for thread in threads:
        thread.join()


def main():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    # The workers have gone before training begins, since Ctrl-C would end them.
    batches = [batch.clone() for batch in torch.utils.data.DataLoader(Data(), batch_size=4, num_workers=2)]
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Dropout(), torch.nn.Linear(8, 1))
    optimizer = torch.optim.Adam(model.parameters())
    for step, batch in enumerate(30 * batches):
        if step == 3 and "wait" in sys.argv:
            wait()
        if step == 5 and "fork" in sys.argv:
            fork_among_threads()
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
    print("weights", hashlib.sha256(b"".join(p.detach().numpy() for p in model.parameters())).hexdigest())


main()
