"""Agents with arbitrary plans, which write each plan and trajectory to a file beside this one."""

import json
from pathlib import Path

import numpy as np

import verify
from verify.quantities import H, N, h, k


class Recorder:
    family, shown = "ucbvi", ("policy", "V", "Q", "bonus")

    def __init__(self, task):
        self.task, self.run = task, int(task.rng.integers(2**62))

    def plan(self):
        H, S, A, rng = self.task.H, self.task.S, self.task.A, self.task.rng
        self.planned = {
            "policy": rng.integers(A, size=(H, S)),
            "V": rng.integers(10 * H, size=(H, S)) / 10,
            "Q": rng.integers(4 * H, size=(H, S, A)) / 4,
            "bonus": rng.integers(100, size=(H, S, A)) / 100,
        }
        self.extras = {"mood": rng.integers(-3, 4, size=H) / 2}
        return verify.Plan(**{name: self.planned[name] for name in self.shown}, extras=self.extras)

    def observe(self, states, actions, rewards=()):
        seen = {**self.planned, **self.extras, "states": states, "actions": actions, "rewards": rewards}
        line = {name: np.asarray(x).tolist() for name, x in seen.items()} | {"run": self.run}
        with Path(__file__).with_name("episodes.jsonl").open("a") as log:
            print(json.dumps(line), file=log)


class Learner(Recorder):
    """Its plan has a bonus other than its formula."""

    learns_rewards = True
    bonus_formula, value_cap = verify.sqrt(verify.log(k + 2) / (N + 1)) / (h + 1), H - h / 2


class Terse(Recorder):
    """Its plan has no bonus, and its formula is undefined before the first visit."""

    shown = ("policy", "V", "Q")
    bonus_formula, value_cap = k / (10 * N), 2.5
