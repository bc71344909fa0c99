"""ASPPA and its relatives in PyTorch, on poise's own weights and batches: one pass per window, steps that shrink as
windows end, one product per layer and step, and everything after the layers on real tokens only."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from programs import Arrays, Json
from torch_temn import EARTH_RADIUS_KM

BLOCK = 16  # poise pads to this, and keeps a layer's bias at the start of its last block
BOUNDARY_TARGETS = (0.3, 0.15, 0.075)
LOOKUPS = ("last", "hours", "weekdays", "users", "answers")


@dataclass
class Batch:
    """Tokens are in time-major order, longest window first, as in a PackedSequence."""

    alive: list[int]  # windows at each step
    places: Tensor
    grid: Tensor  # [windows, steps] of tokens
    points: Tensor
    hours: Tensor
    queries: dict[str, Tensor]  # "last" indexes the flattened grid


def load_batches(export: Arrays, prefix: str, device: str) -> list[Batch]:
    batches = []
    for offsets_begin, offsets_end, begin, end, first_query, last_query in export[prefix + "extents"]:
        offsets = export[prefix + "offsets"][offsets_begin:offsets_end]
        order = np.argsort(-np.diff(offsets), kind="stable")
        lengths = np.diff(offsets)[order]
        exists = np.arange(lengths[0]) < lengths[:, None]
        source = np.where(exists, offsets[order, None] + np.arange(lengths[0]), 0)
        grid = (np.cumsum(exists.T).reshape(exists.T.shape) - 1).T
        cell_of_token = np.zeros(end - begin + 1, np.int64) - 1
        cell_of_token[source[exists]] = np.flatnonzero(exists)
        queries = {name: export[prefix + name][first_query:last_query] for name in LOOKUPS}
        queries["last"] = cell_of_token[queries["last"]]
        tokens = torch.tensor(export[prefix + "tokens"][begin:end][source], device=device)
        batches.append(
            Batch(
                exists.sum(0).tolist(),
                torch.tensor(export[prefix + "places"][begin:end][source.T[exists.T]], device=device).long(),
                torch.tensor(grid, device=device),
                tokens[..., :3],
                tokens[..., 3],
                {name: torch.tensor(values, device=device).long() for name, values in queries.items()},
            )
        )
    return batches


def cell_step(gates: Tensor, c: Tensor, h: Tensor, z: Tensor, u: Tensor, scan: bool) -> tuple[Tensor, ...]:
    """Returns c, h, z and the sum of the boundary logits that count."""
    hidden, gates = h.shape[1], gates.float()
    squashed, g, logit, _ = gates.split([3 * hidden, hidden, 1, BLOCK - 1], 1)
    i, f, o = squashed.sigmoid().chunk(3, 1)
    k, fresh, soft = (1 - z) * (1 - u), i * g.tanh(), logit.sigmoid()
    c = (1 - k) * fresh + (1 - z) * (u * f + 1 - u) * c
    may_end = u if scan else 1 - k
    step = (logit > 0).float() + (soft - soft.detach())
    return (
        c,
        k * h + (1 - k) * o * c.tanh(),
        may_end * step,
        (may_end.detach() * logit).sum(),
    )


def exact_step(
    weight: Tensor, bias: Tensor, c: Tensor, h: Tensor, z: Tensor, u: Tensor, *others: Tensor
) -> tuple[Tensor, ...]:
    inputs = torch.cat([h, *(gate * state for gate, state in zip((u, z), others, strict=False))], 1)
    return cell_step(functional.linear(inputs, weight, bias), c, h, z, u, False)


def look_up(table: Tensor, rows: Tensor) -> Tensor:
    return table.index_select(0, rows.clamp(min=0)) * (rows >= 0)[:, None]


class Asppa(nn.Module):
    def __init__(self, export: Arrays, settings: Json, scan: bool, compiled: bool, fused: bool = False) -> None:
        super().__init__()
        self.settings, self.scan = settings, scan
        self.tables, self.biases = nn.ParameterDict(), nn.ParameterDict()
        for key, values in export.items():
            name = key.removeprefix("weights.")
            if name == key:
                continue
            if name in ("layer1", "layer2", "layer3", "mix", "projection", "dense", "output"):
                self.biases[name] = nn.Parameter(torch.tensor(values[:, -BLOCK]))
            self.tables[name] = nn.Parameter(torch.tensor(values[:, :-BLOCK] if name in self.biases else values))
        self.hidden = self.tables["output"].shape[1]
        self.fused = nn.LSTM(self.tables["places"].shape[1], self.hidden) if fused else None
        prepare: Callable[..., Callable[..., Tensor]] = torch.compile if compiled else lambda function, **_: function
        self.step = prepare(cell_step if scan else exact_step, dynamic=True)
        self.head = prepare(self.attend_and_score, dynamic=True)
        self.criterion = prepare(self.place_loss, dynamic=True)

    def linear(self, name: str, inputs: Tensor) -> Tensor:
        return functional.linear(inputs, self.tables[name], self.biases[name])

    def gated_layers(self, embedded: Tensor, alive: list[int]) -> tuple[list[Tensor], Tensor]:
        zeros, ones = embedded.new_zeros(alive[0], self.hidden), embedded.new_ones(alive[0], 1)
        names = ["layer1", "layer2", "layer3"]
        states: list[list[Tensor]] = [[zeros] for _ in names]
        boundaries: list[list[Tensor]] = [[0 * ones] for _ in names]
        logit_sums: list[list[Tensor]] = [[] for _ in names]
        cells, inputs = [zeros] * 3, embedded.split(alive)
        pairs = [(layer, step) for layer in range(3) for step in range(len(alive))]
        gates: tuple[Tensor, ...] = ()
        for layer, step in pairs if self.scan else sorted(pairs, key=lambda pair: pair[1]):
            rows, name = alive[step], names[layer]
            own = [values[:rows] for values in (cells[layer], states[layer][step], boundaries[layer][step])]
            u = boundaries[layer - 1][step + 1] if layer else ones[:rows]
            if self.scan:
                gates = (
                    gates
                    if step
                    else self.linear(name, torch.cat(states[layer - 1][1:]) if layer else embedded).split(alive)
                )
                cells[layer], h, z, logit_sum = self.step(gates[step], *own, u, True)
            else:
                others = [states[layer - 1][step + 1] if layer else inputs[step]]
                others += [states[layer + 1][step][:rows]] if layer < 2 else []
                cells[layer], h, z, logit_sum = self.step(self.tables[name], self.biases[name], *own, u, *others)
            states[layer].append(h)
            boundaries[layer].append(z)
            logit_sums[layer].append(logit_sum)
        penalty = embedded.new_zeros(())
        for values, sums, target in zip(boundaries, logit_sums, BOUNDARY_TARGETS, strict=True):
            pressure = (torch.cat(values[1:]).detach().mean() / target - 1).clamp(max=1)
            penalty = penalty + pressure * torch.stack(sums).sum()
        self.first_boundaries = torch.cat(boundaries[0][1:])[:, 0]
        return [torch.cat(values[1:]) for values in states], penalty

    def plain_layer(self, embedded: Tensor, alive: list[int]) -> Tensor:
        c = h = embedded.new_zeros(alive[0], self.hidden)
        states = []
        for inputs in embedded.split(alive):
            i, f, o, g = self.linear("layer1", torch.cat([h[: len(inputs)], inputs], 1)).float().chunk(4, 1)
            c = f.sigmoid() * c[: len(inputs)] + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
            states.append(h)
        return torch.cat(states)

    def fused_layer(self, embedded: Tensor, batch: Batch) -> Tensor:
        """On windows padded to one length, since only those reach oneDNN's fused layer. Its weights are its own."""
        assert self.fused is not None
        states = self.fused(functional.embedding(batch.grid.T, embedded))[0]
        return torch.cat([step[:rows] for step, rows in zip(states.unbind(), batch.alive, strict=True)])

    def attend_and_score(
        self, states: list[Tensor], grid: Tensor, points: Tensor, hours: Tensor, queries: dict[str, Tensor]
    ) -> Tensor:
        summaries = states[0]
        if len(states) > 1:
            layers = torch.stack(states)
            shares = (layers * self.tables["layer_probes"][:, None]).sum(-1, keepdim=True).sigmoid()
            summaries = self.linear("mix", (shares * layers).sum(0)).relu()
        prefixes = functional.embedding(grid, summaries)
        if "projection" in self.tables:
            scores = (self.linear("projection", summaries).tanh() * self.tables["attention_probe"]).sum(-1)
            chords = (points[:, :, None] - points[:, None]).norm(dim=-1)
            log_km = torch.log1p(2 * EARTH_RADIUS_KM * torch.asin((chords / 2).clamp(max=1)))
            bias = self.settings.get("time_decay", 0) * (hours[:, :, None] - hours[:, None])
            logits = scores[grid][:, None] - bias - self.settings.get("distance_decay", 0) * log_km
            future = torch.ones_like(logits[0], dtype=torch.bool).triu(1)
            prefixes = logits.masked_fill(future, -torch.inf).softmax(-1) @ prefixes
        parts = [look_up(prefixes.flatten(0, 1).float(), queries["last"])]
        parts += [look_up(self.tables[name], queries[name]) for name in LOOKUPS[1:4] if name in self.tables]
        inputs = functional.dropout(torch.cat(parts, 1), self.settings["input_dropout"], self.training)
        features = functional.dropout(self.linear("dense", inputs).relu(), self.settings["dropout"], self.training)
        return self.linear("output", features)

    def place_loss(self, logits: Tensor, answers: Tensor) -> Tensor:
        if self.settings["loss"] == "softmax":
            return functional.cross_entropy(logits, answers)
        return (functional.softplus(logits).sum(1) - logits.gather(1, answers[:, None])[:, 0]).mean()

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Returns the logits and the boundary penalty."""
        embedded = functional.embedding(batch.places, self.tables["places"])
        embedded = functional.dropout(embedded, self.settings["input_dropout"], self.training)
        if "layer2" in self.tables:
            states, penalty = self.gated_layers(embedded, batch.alive)
        else:
            layer = self.fused_layer(embedded, batch) if self.fused else self.plain_layer(embedded, batch.alive)
            states, penalty = [layer], embedded.new_zeros(())
        logits = self.head(states, batch.grid, batch.points, batch.hours, batch.queries)
        return logits, self.settings.get("boundary_penalty", 0) * penalty / len(logits)

    def surprise(self, batch: Batch, losses: Tensor) -> Tensor:
        """The term that draws boundaries to hard queries. It is too cheap to matter in timings, which leave it out."""
        if "boundary_surprise" not in self.settings:
            return losses.new_zeros(())
        ends = look_up(self.first_boundaries[batch.grid.flatten(), None], batch.queries["last"])[:, 0]
        return self.settings["boundary_surprise"] * (ends * (losses.mean() - losses)).mean()

    def gradient_of(self, name: str) -> Tensor:
        """In poise's layout."""
        if name not in self.biases:
            return self.tables[name].grad
        return functional.pad(torch.cat([self.tables[name].grad, self.biases[name].grad[:, None]], 1), (0, BLOCK - 1))
