"""TEMN's default recipe in PyTorch, vectorised as poise is: whole users in a batch, each history summed once, all
data on the device, and no synchronisation within an epoch. It is spared the L2 penalty."""

import time
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from programs import Arrays, Json

EARTH_RADIUS_KM = 6371.0088


@dataclass(frozen=True)
class Variant:
    """One way to run it. The benchmark takes the fastest."""

    sparse: bool
    compiled: bool

    def __str__(self) -> str:
        return f"{'sparse' if self.sparse else 'fused'} Adam, {'compiled' if self.compiled else 'eager'}"


def log_distance(centres: Tensor, points: Tensor) -> Tensor:
    chord = (points - centres[:, None]).norm(dim=-1)
    return torch.log1p(2 * EARTH_RADIUS_KM * torch.asin((chord / 2).clamp(max=1)))


def uniform(rows: int, columns: int, row_length: float) -> nn.Parameter:
    return nn.Parameter((2 * torch.rand(rows, columns) - 1) * row_length * (3 / columns) ** 0.5)


class Temn(nn.Module):
    def __init__(self, users: int, places: int, settings: Json) -> None:
        super().__init__()
        self.settings = settings
        self.places = uniform(places, settings["dim"], 0.1)
        self.keys = uniform(settings["slots"], settings["dim"], 1)
        self.memory = uniform(settings["slots"], settings["dim"], 0.1)
        self.topic_weights = uniform(settings["topics"], settings["dim"], 1)
        self.topic_bias = nn.Parameter(torch.zeros(settings["topics"]))
        self.user_slopes = nn.Parameter(torch.zeros(users))
        self.place_slopes = nn.Parameter(torch.zeros(places))
        self.shared_slope = nn.Parameter(torch.zeros(1))

    def memory_scores(self, means: Tensor, places: Tensor) -> Tensor:
        attention = torch.softmax((means[:, None] * places) @ self.keys.T, dim=-1)
        return -(means[:, None] + attention @ self.memory - places).square().sum(-1)

    def geo_scores(self, users: Tensor, places: Tensor, distances: Tensor) -> Tensor:
        place_slopes = self.place_slopes.index_select(0, places.flatten()).view_as(places)
        return (self.user_slopes.index_select(0, users)[:, None] + place_slopes + self.shared_slope) * distances

    def loss(self, rows: Tensor, means: Tensor, geo: Tensor, targets: Tensor) -> Tensor:
        """Column 0 of `rows` and `geo` is the positive."""

        def hinge(scores: Tensor, margin: float) -> Tensor:
            return torch.relu(margin + scores[:, 1:] - scores[:, :1]).mean(1).sum()

        logits = torch.relu(torch.addmm(self.topic_bias, means, self.topic_weights.T))
        total: Tensor = (
            hinge(self.memory_scores(means, rows), self.settings["margin"])
            + self.settings["geo_loss"] * hinge(geo, self.settings["geo_margin"])
            + self.settings["topic_loss"] * functional.cross_entropy(logits, targets, reduction="sum")
        )
        return total


class Trainer:
    def __init__(self, split: Arrays, settings: Json, device: str, variant: Variant) -> None:
        torch.manual_seed(0)
        tensors = {name: torch.tensor(array, device=device) for name, array in split.items()}
        self.data = {name: tensor if tensor.is_floating_point() else tensor.long() for name, tensor in tensors.items()}
        self.settings, self.device, self.sparse = settings, device, variant.sparse
        self.sizes = self.data["visited_offsets"].diff()
        self.place_count = len(self.data["points"])
        self.owners = torch.repeat_interleave(self.sizes)
        points = self.data["points"][self.data["visited_places"]].double()
        sums = torch.zeros(len(self.sizes), 3, dtype=torch.float64, device=device).index_add_(0, self.owners, points)
        self.centres = functional.normalize(sums).float()
        self.centres_without = functional.normalize(sums[self.owners] - points).float()
        # As in poise, the r-th unvisited place is found by one search.
        positions = torch.arange(len(self.owners), device=device) - self.data["visited_offsets"][self.owners]
        self.search_keys = self.owners * self.place_count + self.data["visited_places"] - positions

        self.model = Temn(len(self.sizes), self.place_count, settings).to(device)
        self.loss = torch.compile(self.model.loss, dynamic=True) if variant.compiled else self.model.loss
        dense = [one for one in self.model.parameters() if not (self.sparse and one is self.model.places)]
        rate = settings["learning_rate"]
        self.optimisers: list[torch.optim.Optimizer] = [torch.optim.Adam(dense, rate, fused=True)]
        if self.sparse:
            self.optimisers.append(torch.optim.SparseAdam([self.model.places], rate))

    def draw_negatives(self, users: Tensor) -> Tensor:
        uniforms = torch.rand(len(users), self.settings["negatives"], device=self.device)
        ranks = (uniforms * (self.place_count - self.sizes[users, None])).long()
        skipped = torch.searchsorted(self.search_keys, users[:, None] * self.place_count + ranks, right=True)
        return ranks + skipped - self.data["visited_offsets"][users, None]

    def step(self, entries: Tensor, groups: Tensor, group_count: int) -> None:
        model, users = self.model, self.owners[entries]
        places = torch.cat([self.data["visited_places"][entries, None], self.draw_negatives(users)], 1)
        if self.sparse:
            rows = functional.embedding(places, model.places, sparse=True)
        else:
            rows = model.places.index_select(0, places.flatten()).view(*places.shape, -1)
        own = rows[:, 0]
        sums = own.new_zeros(group_count, own.shape[1]).index_add(0, groups, own)
        means = (sums.index_select(0, groups) - own) / (self.sizes[users, None] - 1).clamp(min=1)
        geo = model.geo_scores(users, places, log_distance(self.centres_without[entries], self.data["points"][places]))
        self.loss(rows, means, geo, self.data["user_topics"][users]).backward()  # type: ignore[no-untyped-call]
        for optimiser in self.optimisers:
            optimiser.step()
            optimiser.zero_grad()
        with torch.no_grad():
            used = places.flatten() if self.sparse else slice(None)
            table = model.places[used]
            model.places[used] = table / table.norm(dim=1, keepdim=True).clamp(min=1)

    def epoch(self, most_steps: int | None = None) -> float:
        """Returns the seconds taken."""
        start = time.perf_counter()
        order = torch.randperm(len(self.sizes), device=self.device)
        sizes = self.sizes[order]
        ends = sizes.cumsum(0)
        groups = torch.repeat_interleave(sizes)
        entries = (
            torch.arange(len(groups), device=self.device) + (self.data["visited_offsets"][order] - ends + sizes)[groups]
        )
        first_group, first = 0, 0
        batches = []
        for group, end in enumerate(ends.tolist(), 1):
            if end - first >= self.settings["batch"] or group == len(sizes):
                batches.append((first, end, first_group, group))
                first_group, first = group, end
        for first, end, first_group, end_group in batches[:most_steps]:
            self.step(entries[first:end], groups[first:end] - first_group, end_group - first_group)
        if self.device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    @torch.no_grad()
    def test_hit_at_10(self) -> float:
        model, data = self.model, self.data
        means = functional.embedding_bag(data["visited_places"], model.places, data["visited_offsets"][:-1])

        def scores(users: Tensor, places: Tensor) -> Tensor:
            geo = model.geo_scores(users, places, log_distance(self.centres[users], data["points"][places]))
            total: Tensor = model.memory_scores(means[users], model.places[places]) + self.settings["geo_weight"] * geo
            return total

        everyone = torch.arange(len(means), device=self.device)
        tenth = torch.cat([scores(some, data["rivals"][some]).topk(10).values[:, -1] for some in everyone.chunk(64)])
        users, answers = data["test_queries"].unbind(1)
        return float((scores(users, answers[:, None])[:, 0] > tenth[users]).float().mean())
