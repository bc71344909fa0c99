"""habit in PyTorch. It is handed the history features, and keeps slots ragged, so that nothing is spent on padding."""

import time
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from programs import Arrays, Json
from torch_temn import EARTH_RADIUS_KM

FEATURES = UNITS = 32
MOST_SLOTS, CUE_ROWS, SCALES = 96, 170, 8
Batch = dict[str, Tensor]


class Queries:
    def __init__(self, export: Arrays, prefix: str, device: str) -> None:
        names = ("queries", "places", "anchors", "maxima", "features")
        self.all = {name: torch.tensor(export[prefix + name], device=device) for name in names}
        self.all["queries"], self.all["places"] = self.all["queries"].long(), self.all["places"].long()
        self.slots = self.all["queries"][:, 0]
        self.starts = self.slots.cumsum(0) - self.slots

    def batch(self, chosen: Tensor) -> Batch:
        slots = self.slots[chosen]
        owner = torch.repeat_interleave(slots)
        firsts = slots.cumsum(0) - slots
        position = torch.arange(len(owner), device=owner.device) - firsts[owner]
        rows = self.starts[chosen][owner] + position
        batch = {name: self.all[name].index_select(0, chosen) for name in ("queries", "anchors", "maxima")}
        batch |= {name: self.all[name].index_select(0, rows) for name in ("places", "features")}
        return batch | {"owner": owner, "position": position, "firsts": firsts.clamp(max=len(owner) - 1)}


def closeness(anchors: Tensor, points: Tensor) -> Tensor:
    km2 = (anchors[..., :3] - points[..., None, :3]).square().sum(-1) * EARTH_RADIUS_KM**2
    return -0.5 * torch.log((0.01 + km2) / 9.01) * anchors[..., 3] * points[..., None, 3]


class Habit(nn.Module):
    def __init__(self, export: Arrays, settings: Json, device: str) -> None:
        super().__init__()
        self.settings, dim, hidden = settings, settings["dim"], settings["hidden"]
        self.facts = torch.tensor(export["facts"], device=device)
        self.category = self.facts[:, 7].long()
        self.tickets, self.middles = (
            torch.tensor(export[name], device=device).long() for name in ("tickets", "middles")
        )
        self.log_tickets = torch.bincount(self.tickets).log()
        total = len(self.tickets)
        self.widths = torch.tensor(
            [round(total * min(64 / total, 1) ** (k / (SCALES - 1))) for k in range(SCALES)], device=device
        )
        users = int(max(export[f"{part}.queries"][:, 1].max() for part in ("train", "test"))) + 1
        shapes = ((len(self.facts), dim), (int(self.category.max()) + 1, dim), (users, hidden), (CUE_ROWS, hidden))
        self.places, self.categories, self.users, self.cues = (nn.Parameter(torch.zeros(shape)) for shape in shapes)
        self.context = nn.Linear(FEATURES + 2 * dim, hidden)
        self.sizes = [4, 1, UNITS, UNITS, UNITS, dim]
        self.heads = nn.Linear(hidden, sum(self.sizes))
        self.first, self.second = nn.Linear(FEATURES + dim, UNITS, bias=False), nn.Linear(UNITS, UNITS, bias=False)
        self.to(device)

    def draw_rivals(self, batch: Batch) -> tuple[Tensor, Tensor]:
        count, device = self.settings["negatives"], self.widths.device
        widths = self.widths.repeat(count // SCALES)
        offsets = (torch.rand(len(batch["firsts"]), count, device=device) * widths).long() - widths // 2
        density = ((offsets.abs()[..., None] <= self.widths // 2) * (count / SCALES / self.widths)).sum(-1)
        rivals = self.tickets[(self.middles[batch["places"][batch["firsts"]]][:, None] + offsets) % len(self.tickets)]
        return rivals, -density.log() - self.log_tickets[rivals]

    def scores(self, batch: Batch, others: Tensor) -> tuple[Tensor, Tensor]:
        """Of the slots, ragged, and of other places. In training the first of those is the answer."""
        settings, owner, queries = self.settings, batch["owner"], batch["queries"]
        table = self.categories.index_select(0, self.category) + self.facts[:, 4:5] * self.places
        vectors = table.index_select(0, batch["places"])
        dropped = functional.dropout(vectors, settings["input_dropout"], self.training)
        slots = queries[:, :1]
        mean = dropped.new_zeros(len(queries), dropped.shape[1]).index_add(0, owner, dropped) / slots.clamp(min=1)
        summary = torch.cat([batch["maxima"], mean, dropped.index_select(0, batch["firsts"]) * (slots > 0)], 1)
        user = functional.dropout(self.users.index_select(0, queries[:, 1]), settings["input_dropout"], self.training)
        context = (self.context(summary) + functional.embedding(queries[:, 3:], self.cues).sum(1) + user).relu()
        heads = self.heads(functional.dropout(context, settings["dropout"], self.training))
        slopes, offset, shift, second_shift, readout, taste = heads.index_select(0, owner).split(self.sizes, 1)
        units = (
            self.second((self.first(torch.cat([batch["features"], dropped], 1)) + shift).relu()) + second_shift
        ).relu()
        facts = self.facts.index_select(0, batch["places"])
        terms = torch.cat([facts[:, 6:7], closeness(batch["anchors"].index_select(0, owner), facts)], 1)
        discovery = (taste * vectors).sum(1) + (functional.softplus(slopes) * terms).sum(1)
        of_slots = 3 * ((units * readout).sum(1) + offset[:, 0]) + 0.3 * discovery

        facts = functional.embedding(others, self.facts)
        popularity = torch.cat([facts[:, :1, 6 if self.training else 5], facts[:, 1:, 5]], 1)
        terms = torch.cat([popularity[..., None], closeness(batch["anchors"][:, None], facts)], 2)
        tastes = functional.embedding(others, table) @ heads[:, -self.sizes[-1] :, None]
        return of_slots, (tastes + terms @ functional.softplus(heads[:, :4, None]))[..., 0]

    def loss(self, batch: Batch) -> Tensor:
        answers, cell = batch["queries"][:, 2:3], (batch["owner"], batch["position"])
        rivals, log_weights = self.draw_rivals(batch)
        others = torch.cat([answers, rivals], 1)
        of_slots, of_others = self.scores(batch, others)
        known = torch.zeros(len(answers), len(self.facts), dtype=torch.bool, device=answers.device)
        known[batch["owner"], batch["places"]] = True
        offsets = functional.pad(log_weights.masked_fill(rivals == answers, -1e30), (1, 0))
        of_others = of_others + offsets.masked_fill(known.gather(1, others), -1e30)
        logits = torch.cat(
            [of_slots.new_full((len(answers), MOST_SLOTS), -1e30).index_put(cell, of_slots), of_others], 1
        )
        places = torch.cat(
            [answers.new_full((len(answers), MOST_SLOTS), -1).index_put(cell, batch["places"]), answers], 1
        )
        return functional.cross_entropy(logits, (places == answers).int().argmax(1))


def train(model: Habit, queries: Queries, compiled: bool, most_steps: int | None = None) -> float:
    """Returns the seconds, with poise's schedule and number of steps."""
    settings, count = model.settings, len(queries.slots)
    batches = -(-count // min(settings["batch"], max(count // 400, 64)))
    steps = settings["max_epochs"] * batches
    optimiser = torch.optim.AdamW(
        model.parameters(), settings["learning_rate"], weight_decay=settings["weight_decay"], fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 0.5) / steps / 0.1, (1 - step / steps) / 0.9)
    )
    loss: Callable[[Batch], Tensor] = torch.compile(model.loss, dynamic=True) if compiled else model.loss
    order = [
        part
        for _ in range(settings["max_epochs"])
        for part in torch.randperm(count, device=queries.slots.device).tensor_split(batches)
    ]
    loss(queries.batch(order[0])).backward()
    start = time.perf_counter()
    for chosen in order[:most_steps]:
        optimiser.zero_grad()
        loss(queries.batch(chosen)).backward()
        optimiser.step()
        schedule.step()
    float(model.places.detach().sum())  # waits for a GPU
    return time.perf_counter() - start


@torch.no_grad()
def mrr(model: Habit, queries: Queries) -> float:
    model.eval()
    total = 0.0
    for chosen in torch.arange(len(queries.slots), device=queries.slots.device).split(64):
        batch = queries.batch(chosen)
        of_slots, scores = model.scores(
            batch, torch.arange(len(model.facts), device=chosen.device).expand(len(chosen), -1)
        )
        scores[batch["owner"], batch["places"]] = of_slots
        total += float((1 / (scores >= scores.gather(1, batch["queries"][:, 2:3])).sum(1)).sum())
    return total / len(queries.slots)
