"""EnvSched for batches of 64, from its definition: every pair, and all history at every step."""

from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise
from statistics import fmean, median, pvariance

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler


def pairs(vectors):
    dense = vectors.toarray() if sparse.issparse(vectors) else vectors
    table = dense @ dense.T
    np.fill_diagonal(table, 1)
    return table


def pct(values):
    return (rankdata(np.round(values, 13)) - 0.5) / len(values)


def best(tasks, score):
    return max(tasks, key=lambda task: (round(score(task), 8), -task))


def nearest(similarity, tasks, count):
    return sorted(tasks, key=lambda task: (-similarity[task], task))[:count]


class Naive:
    def __init__(self, pool):
        self.home = pool.environment.tolist()
        self.tasks = range(len(self.home))
        self.concrete, self.abstract = pairs(pool.concrete), pairs(pool.abstract)
        self.batches = []
        # Variance, mean and dispersion, by task and step.
        self.seen = defaultdict(dict)
        self.fit = cache(self._fit)

    def observe(self, observations):
        for each in observations:
            if scored := [reward for reward in each.rewards if reward is not None]:
                mean, variance = fmean(scored), pvariance(scored)
                dispersion = min(variance / max(mean * (1 - mean), 0.01), 1)
                self.seen[each.task][each.step] = np.array([variance, mean, dispersion])

    def variance(self, now):
        long, short = self._fused(now, 8), self._fused(now, 2)
        return np.clip(long - 0.5 * np.maximum(long - short, 0), 0, 0.25)

    def _fused(self, now, half_life):
        variance, mean, dispersion = self._estimates(now, half_life).T
        rank = 0.65 * pct(variance) + 0.35 * pct(dispersion * mean * (1 - mean))
        return np.quantile(variance, rank)

    def _estimates(self, now, half_life):
        level, weight, own = self._calibrated(now, half_life)

        def said(similarity, others, count):
            if not (others := nearest(similarity, others, count)):
                return level
            distance = 1 - similarity[others]
            bandwidth = max(median(distance), 0.05)
            votes = np.exp(-(distance**2) / (2 * bandwidth**2)) * weight[others].clip(0.1, 3) ** 0.5
            return (votes @ own[others] + 2 * level) / (votes.sum() + 2)

        estimates = []
        for task, home in enumerate(self.home):
            inside = [other for other in self.seen if self.home[other] == home and other != task]
            across = [other for other in self.seen if self.home[other] != home]
            prior = said(self.concrete[task], inside, 6) + said(self.abstract[task], across, 12)
            estimates.append((weight[task] * own[task] + 2 * prior / 2) / (weight[task] + 2))
        return np.array(estimates)

    def _calibrated(self, now, half_life):
        by_step = defaultdict(list)
        for steps in self.seen.values():
            for step, measures in steps.items():
                by_step[step].append(measures)
        average = {step: np.mean(groups, axis=0) for step, groups in by_step.items()}
        fade = {step: 2 ** (-(now - step) / half_life) for step in by_step}
        level = sum(fade[step] * average[step] for step in fade) / sum(fade.values())
        weight, own = np.zeros(len(self.home)), np.tile(level, (len(self.home), 1))
        for task, steps in self.seen.items():
            moved = [np.clip(x - average[s] + level, 0, [0.25, 1, 1]) for s, x in steps.items()]
            weight[task] = sum(fade[step] for step in steps)
            own[task] = np.average(moved, axis=0, weights=[fade[step] for step in steps])
        return level, weight, own

    def _transitions(self):
        for task, seen in self.seen.items():
            steps = sorted(seen)
            for ordinal, (start, end) in enumerate(pairwise(steps), 1):
                variance, mean, _ = seen[start]
                numbers = [mean, mean**2, variance, start, np.log(1 + ordinal)]
                yield task, start, end, numbers, seen[end][1]

    def _fit(self, step):
        rows = [row for row in self._transitions() if row[2] < step]
        if len(rows) < 96:
            return None
        tasks, _, _, numbers, targets = zip(*rows, strict=True)
        scaler, one_hot = StandardScaler().fit(numbers), np.eye(max(self.home) + 1)[self.home]
        model = Ridge(alpha=10).fit(np.c_[scaler.transform(numbers), one_hot[[*tasks]]], targets)

        def forecast(task, numbers):
            inputs = np.r_[(numbers - scaler.mean_) / scaler.scale_, one_hot[task]]
            return min(max(inputs @ model.coef_ + model.intercept_, 0), 1)

        return forecast

    def progress(self, now):
        """Of the tasks that have three residuals."""
        weight, total, count, last = Counter(), Counter(), Counter(), {}
        for task, start, end, numbers, target in self._transitions():
            if forecast := self.fit(start):
                fade = 2 ** (-(now - end) / 10)
                weight[task] += fade
                total[task] += fade * (target - forecast(task, numbers))
                count[task] += 1
                last[task] = end
        progress = {}
        for task in (task for task in count if count[task] >= 3):
            mates = [other for other in count if self.home[other] == self.home[task]]
            of_home = sum(total[mate] for mate in mates) / sum(weight[mate] for mate in mates)
            similarity = self.concrete[task]
            near = nearest(similarity, [j for j in count if j != task and similarity[j] > 0], 12)
            votes = [
                similarity[j] ** 2
                * min(max(weight[j], 0.1), 4) ** 0.5
                / 2 ** ((now - last[j]) / 10)
                for j in near
            ]
            nearby = np.average([total[j] / weight[j] for j in near], weights=votes) if near else 0
            progress[task] = (total[task] + 3 * (of_home + nearby) / 2) / (weight[task] + 3)
        return progress

    def choose(self, allowed):
        if not (now := len(self.batches)):
            return self._first([task for task in self.tasks if allowed[task]])
        rank, progress = pct(self.variance(now)), self.progress(now)
        chosen = Counter(task for batch in self.batches for task in batch)
        of_home = Counter(self.home[task] for task in chosen.elements())
        batch = []
        while len(batch) < 64:
            tasks, score = self._eligible(allowed, batch), rank
            if len(batch) < 32:
                taken = Counter(self.home[task] for task in batch)
                keys = {
                    i: (taken[self.home[i]], of_home[self.home[i]], len(self.seen.get(i, ())))
                    for i in tasks
                }
                least = min(keys.values())
                tasks = [task for task in tasks if keys[task] == least]
            else:
                tasks = [task for task in tasks if progress.get(task, 1) > 0]
                score = rank / np.sqrt(1 + np.array([chosen[task] for task in self.tasks]) / 16)
            redundancy = self.concrete[:, batch].max(axis=1, initial=0)
            batch.append(best(tasks, (score - 0.08 * redundancy).tolist().__getitem__))
        return batch

    def _eligible(self, allowed, batch):
        recent = Counter(task for earlier in self.batches[-2:] for task in earlier)
        used = Counter(self.home[task] for task in recent.elements())
        taken = Counter(self.home[task] for task in batch)
        return [
            task
            for task, home in enumerate(self.home)
            if allowed[task] and task not in batch and recent[task] < 2
            if taken[home] < min(4, 11 - used[home])
        ]

    def _first(self, tasks):
        similarity, members = self.concrete, defaultdict(list)
        for task in tasks:
            members[self.home[task]].append(task)
        central = [
            best(mates, lambda i, mates=mates: similarity[i, mates].mean())
            for _, mates in sorted(members.items())
        ]
        if len(central) > 64:
            batch = [best(central, lambda i: -similarity[i, central].mean())]
            while len(batch) < 64:
                left = set(central) - set(batch)
                batch.append(best(left, lambda i: -similarity[i, batch].max(initial=0)))
            return batch

        def novelty(task):
            mates = [other for other in central if self.home[other] == self.home[task]]
            anywhere, at_home = (similarity[task, each].max(initial=0) for each in (central, mates))
            return 0.65 * (1 - anywhere) + 0.35 * (1 - at_home)

        while len(central) < 64:
            taken = Counter(self.home[task] for task in central)
            left = [task for task in tasks if task not in central and taken[self.home[task]] < 2]
            central.append(best(left, novelty))
        return central
