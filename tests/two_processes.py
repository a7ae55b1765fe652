"""One of two processes that train as one. It notes what it holds and writes, for the test."""

import json
import os
import signal
import sys
import zlib
from pathlib import Path

import jax
import numpy as np

from tichujax import TichujaxError, core, learn
from tichujax.cli import main
from tichujax.compute import hosts
from tichujax.learn.run.loop import Loop
from tichujax.support import storage

FLAGS = "--game tiny --hidden 32 --evals 1 --eval-deals 8"
SELF_PLAY = f"{FLAGS} --num-envs 64 --minibatch-size 128 --critic-hidden 32 --total-steps 12000"


def run(port, number):
    core.register("tiny", "tests.tiny_game:Tiny")
    jax.config.update("jax_disable_most_optimizations", True)
    notes = {"writes": 0, "copies": {}, "errors": []}
    write_whole, iterate = storage.write_whole, Loop._iterate

    def counted_write(*args):
        notes["writes"] += 1
        write_whole(*args)

    def watched_iterate(loop, timed):
        metrics = iterate(loop, timed)
        name, leaves = loop.folder.path.name, jax.tree.leaves(loop.learner.network(loop.carry))
        by_device = zip(*(leaf.addressable_shards for leaf in leaves), strict=True)
        notes["copies"][name] = [
            zlib.crc32(b"".join(np.asarray(shard.data).tobytes() for shard in shards))
            for shards in by_device
        ]
        if (name, number, loop.counters.iteration) == ("broken", 1, 10):
            os.kill(os.getpid(), signal.SIGINT)
        return metrics

    storage.write_whole, Loop._iterate = counted_write, watched_iterate
    joining = f"--coordinator 127.0.0.1:{port} --num-processes 2 --process-id {number}"
    main(f"train ppo {SELF_PLAY} --older-opponents 0.2 {joining}".split())
    assert hosts.exchange(number) == [0, 1]

    try:
        main(f"train ppo {SELF_PLAY} --older-opponents 0.2 --out broken".split())
    except SystemExit as stop:
        notes["interrupted"] = stop.code
    main(["train", "ppo", "--resume", "broken"])
    main(f"train bc {FLAGS} --games 500 --epochs 2 --out bc".split())

    for out, settings in (
        ("broken", {}),
        ("unlike", {"seed": number}),
        ("lacking", {"init": ["bc", "nowhere"][number]}),
        ("odd", {"num_envs": 7}),
    ):
        try:
            learn.train(learn.PPOConfig(game="tiny", **settings), out)
        except TichujaxError as error:
            notes["errors"].append(str(error))
    Path(f"notes-{number}.json").write_text(json.dumps(notes))


if __name__ == "__main__":
    run(*map(int, sys.argv[1:]))
