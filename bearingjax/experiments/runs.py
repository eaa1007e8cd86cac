"""One run of a recipe: its split, its windows, and the data that tells the step what to do."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bearingjax.data import scarcity, shots, splits, windows
from bearingjax.data.splits import Segment, Segments
from bearingjax.data.windows import WindowRange, Windows
from bearingjax.errors import InputError
from bearingjax.experiments.recipe import Recipe
from bearingjax.imbalance.gan import training as gan_training
from bearingjax.objectives.objective import Adjustment
from bearingjax.registry import blamed
from bearingjax.settings import Settings
from bearingjax.training.corpus import Corpus
from bearingjax.training.history import History
from bearingjax.training.rounds import Plan, Round

_WIDEST_SPEED_SPREAD = 1.5
_SHOT_SHARE = 0.5  # of each class's draws after pretraining; the rest keep the other groups in mind


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    recipe: Recipe
    seed: int
    held_out: frozenset[int]  # the records of its fold

    @property
    def settings(self) -> Settings:
        return self.recipe.settings

    @property
    def corpus(self) -> Corpus:
        return self.recipe.corpus

    @functools.cached_property
    def name(self) -> str:
        return self.recipe.identity.run_name(self.seed, self.held_out, self.corpus.input.rate)

    @functools.cached_property
    def _before_scarcity(self) -> Segments:
        return splits.split_records(
            self.corpus.records, self.settings.split, self.held_out, self.recipe.min_segment, self.seed
        )

    @functools.cached_property
    def segments(self) -> Segments:
        corpus, settings = self.corpus, self.settings.scarcity
        shares = scarcity.class_shares(corpus.classes, corpus.healthy, settings, self.seed)
        split, least = self.settings.split, self.recipe.min_segment
        parts = scarcity.make_scarce(
            corpus.records, self._before_scarcity, shares, settings, least, self.seed
        )
        if split.shots:
            parts = shots.with_shots(corpus.records, parts, split, least, self.seed)
        return splits.with_adaptation(parts, split.adapt, least, self.seed) if split.adapt else parts

    @property
    def trained_on(self) -> list[Segment]:
        """The training segments; or only the shots among them, if there is no pretraining."""
        from_scratch = self.settings.split.shots and not self.settings.train.pretrain
        return [one for one in self.segments.train if one.record in self.held_out or not from_scratch]

    def seconds(self, segments: Sequence[Segment]) -> np.ndarray:
        """[classes] of signal in some segments."""
        labels = [one.label for one in self.ranges(segments)]
        points = np.bincount(labels, [segment.points for segment in segments], len(self.corpus.classes))
        return points / self.corpus.input.rate

    @property
    def train_share(self) -> np.ndarray:
        """[classes]: the part of the training signal that scarcity left."""
        whole = self.seconds(self._before_scarcity.train)
        share = self.seconds(self.trained_on) / np.where(whole > 0, whole, 1)
        return share.clip(max=1)

    def ranges(self, segments: Sequence[Segment], spacing: int | None = None) -> list[WindowRange]:
        """Window positions in each segment. Windows overlap only if `spacing` is given."""
        corpus, domain_of = self.corpus, self.recipe.domain_of
        return [
            corpus.window_range(one, spacing or corpus.input.points)._replace(domain=domain_of[one.record])
            for one in segments
        ]

    @functools.cached_property
    def spacing(self) -> int:
        """Points between the fixed training windows. All classes share it, so counts follow seconds."""
        input, wanted = self.corpus.input, self.settings.train.windows
        fullest = self.seconds(self.trained_on).max() * input.rate
        return int(np.clip(round(fullest / wanted), 1, input.points)) if wanted else input.points

    @functools.cached_property
    def real_counts(self) -> np.ndarray:
        """[classes] fixed training windows of real signal."""
        return windows.window_counts(self.ranges(self.trained_on, self.spacing), len(self.corpus.classes))

    @property
    def counts(self) -> np.ndarray:
        """[classes] training windows, once the method has filled the classes."""
        real, method = self.real_counts, self.recipe.method
        if not real.all() and not (method.simulates and real.any()):
            raise InputError(
                f"class {self.corpus.classes[int(real.argmin())]!r} has no training signal; "
                "of the methods, only simulated_faults can fill an empty class"
            )
        return np.full_like(real, real.max()) if method.synthesizes else real

    def windows(
        self, segments: Sequence[Segment], most: int | None = None, spacing: int | None = None
    ) -> Windows:
        """The windows of `ranges`, thinned evenly to at most `most` of each class."""
        ranges = self.ranges(segments, spacing)
        starts = np.concatenate([one.starts() for one in ranges])
        labels = np.repeat([one.label for one in ranges], [one.windows for one in ranges])
        by_class = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        kept = np.concatenate([own[windows.evenly(len(own), most or len(own))] for own in by_class])
        return Windows(starts[kept], labels[kept])

    @property
    def train_windows(self) -> Windows:
        return self.windows(self.trained_on, spacing=self.spacing)

    @functools.cached_property
    def validation_windows(self) -> Windows:
        return self.windows(self.segments.validation, self.settings.train.validation_windows)

    @property
    def test_windows(self) -> Windows:
        return self.windows(self.segments.test, self.settings.test.windows)

    @property
    def unlabelled_ranges(self) -> list[WindowRange]:
        """Every crop of the unlabelled segments. What their records' labels are is forgotten here."""
        return [one._replace(label=0) for one in self.ranges(self.segments.unlabelled, spacing=1)]

    @property
    def generated_only(self) -> bool:
        return bool(self.recipe.method.gan) and self.settings.gan.only

    @functools.cached_property
    def gan_job(self) -> gan_training.GanJob:
        name = self.recipe.method.gan
        return gan_training.job_of(name, self.settings.gan, self.corpus, self.trained_on, self.seed)

    def plan(self, rows: int, synthetic: Sequence[WindowRange] = ()) -> Plan:
        """With window tables of `rows`, which also list the `synthetic` windows that the method has made."""
        recipe, train, counts = self.recipe, self.settings.train, self.counts
        real = [] if self.generated_only else self.trained_on
        amounts = [one.windows for one in self.ranges(real, self.spacing)]
        added = counts - (self.real_counts if real else 0)
        if recipe.method.gan and real:  # Outnumbered, a class's real windows would be learnt as another's.
            added = np.minimum(added, self.real_counts)
        amounts += [added[one.label] for one in synthetic]
        drawn = [*self.ranges(real, 1 if recipe.method.sampled else self.spacing), *synthetic]
        unlabelled = self.unlabelled_ranges if recipe.adapts else []
        strengths = vars(self.settings.augment) | {"speed": self._speed_spread()}
        numbers = recipe.numbers | {
            "augment": {name: strengths[name] for name in recipe.program.augmentations}
        }
        return Plan(
            seed=np.asarray(self.seed, np.int32),
            table=windows.make_table(drawn, amounts, rows),
            counts=_float32(counts),
            sampled=np.asarray(recipe.method.sampled),
            adjustment=self.adjustment(),
            learning_rate=_float32(train.learning_rate),
            weight_decay=_float32(train.weight_decay),
            total_steps=_float32(recipe.rounds * recipe.program.steps),
            numbers={
                key: {name: _float32(x) for name, x in own.items()} for key, own in numbers.items() if own
            },
            unlabelled=windows.make_table(unlabelled, [one.windows for one in unlabelled], rows)
            if unlabelled
            else None,
        )

    def adjustment(self) -> Adjustment:
        method, counts = self.recipe.method, self.counts
        scale = self.settings.options_of("model").get("cosine_scale") or 1
        expected = f"have offsets and margins that map counts [{len(counts)}] to numbers [{len(counts)}]"
        with blamed("method", self.settings.imbalance.method, expected):
            offsets, margins = (self._per_class(of(counts)) for of in (method.offsets, method.margins))
        return Adjustment(offsets, scale * margins, _float32(method.gamma))

    def decider(self, plan: Plan) -> Callable[[int, History], Round]:
        """A function from a round's number and the history before it to what that round is to do."""
        follow, recipe, table = self.weight_follower(), self.recipe, plan.table
        is_shot = np.zeros(len(table.mass), bool)
        real = [] if self.generated_only else self.trained_on
        is_shot[: len(real)] = [one.record in self.held_out for one in real]

        def decide(number: int, history: History) -> Round:
            mass = None
            if self.settings.split.shots:
                pretraining = number < self.settings.train.pretrain * recipe.rounds
                mass = shots.mixed_mass(table, is_shot, 0 if pretraining else _SHOT_SHARE)
            return Round(np.int32(number), follow(number, history), recipe.learning_rates(number), mass)

        return decide

    def weight_follower(self) -> Callable[[int, History], np.ndarray]:
        """A function from a round's number and the history before it to that round's class weights.

        It replays the validations that it has not seen, so a checkpoint needs none of the rule's state.
        """
        counts, every, seen = self.counts, self.settings.train.validate_every, 0
        expected = (
            f"give (weights [{len(counts)}] that are not negative, state) from init(counts) "
            "and from update(state, validation)"
        )
        with self.recipe.components.weights.blamed(expected):
            weights, state = self.recipe.weight_rule.init(counts)

        def follow(number: int, history: History) -> np.ndarray:
            nonlocal weights, state, seen
            with self.recipe.components.weights.blamed(expected):
                for earlier in range(seen, number):
                    weights, state = self.recipe.weight_rule.update(state, history.validation(earlier, every))
                seen = number
                return self._per_class(weights, lowest=0)

        return follow

    def _per_class(self, values: Any, lowest: float = -np.inf) -> np.ndarray:
        values = _float32(values)
        if (
            values.shape != (len(self.corpus.classes),)
            or not (np.isfinite(values) & (values >= lowest)).all()
        ):
            raise InputError(f"it gave {values}, of shape {list(values.shape)}")
        return values

    def _speed_spread(self) -> float:
        """Far enough for the slowest and the fastest training speeds to meet."""
        speeds = [rpm for one in self.trained_on if (rpm := self.corpus.records[one.record].rpm)]
        return min((max(speeds) / min(speeds)) ** 0.5, _WIDEST_SPEED_SPREAD) if speeds else 1.0


def _float32(value: object) -> np.ndarray:
    return np.asarray(value, np.float32)
