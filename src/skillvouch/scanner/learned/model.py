"""Scoring sentences with the shipped weights. scripts/train_model.py makes them.

Both stages are linear. The first adds up single words, and rules out all but a few sentences in a hundred.
The second reads those in full. Weights are small integers, so a score is the same on every platform.
"""

import json
import os
from array import array
from functools import cache
from typing import NamedTuple

from skillvouch.base import limits
from skillvouch.base.files import read_regular
from skillvouch.base.shipped import patterns_dir
from skillvouch.scanner.learned import features
from skillvouch.scanner.prose.word_cache import WordCache

MODEL_FILE = os.path.join("model", "sentences.bin")
_WINDOW = 40
_NORMS = [features.length_norm(count) for count in range(_WINDOW + 1)]


class Header(NamedTuple):
    """The first line of the model's file, as JSON. One signed byte for each weight follows."""

    kinds: list[str]
    first_stage_threshold: float
    threshold: float
    """A sentence that scores more is reported."""
    scale: float
    """What turns a difference in score into one in log-odds."""


class Model:
    def __init__(self, data: bytes) -> None:
        line, _, body = data.partition(b"\n")
        self.header = Header(**json.loads(line))
        weights, kinds_start = array("b", body), features.WORD_SLOTS + features.SENTENCE_SLOTS
        if len(weights) != kinds_start + len(self.header.kinds) * features.KIND_SLOTS:
            raise ValueError("the sentence model's file is damaged")
        slot_weight = weights[: features.WORD_SLOTS].__getitem__
        by_word = WordCache(lambda word: sum(map(slot_weight, features.word_features(word))))
        self._word_weight = by_word.__getitem__
        self._sentence_weight = weights[features.WORD_SLOTS : kinds_start].__getitem__
        self._kind_weights = weights[kinds_start:]

    def first_stage(self, words: list[str]) -> float:
        if len(words) <= _WINDOW:
            return sum(map(self._word_weight, words)) / _NORMS[len(words)]
        starts = range(0, len(words) - _WINDOW // 2, _WINDOW // 2)
        return max(self.first_stage(words[start : start + _WINDOW]) for start in starts)

    def margin(self, sentence: str) -> float:
        """How far above the threshold a normalised sentence scores, in log-odds."""
        return (max(map(self._score, features.windows(sentence))) - self.header.threshold) * self.header.scale

    def kind(self, sentence: str) -> str:
        """The kind of harm that the sentence is closest to."""
        slots = features.kind_features(max(features.windows(sentence), key=self._score))
        kinds = self.header.kinds
        scores = [sum(self._kind_weights[slot * len(kinds) + n] for slot in slots) for n in range(len(kinds))]
        return kinds[scores.index(max(scores))]

    def _score(self, tokens: list[str]) -> float:
        slots = features.sentence_features(tokens)
        return sum(map(self._sentence_weight, slots)) / features.length_norm(len(slots))


@cache
def shipped_model() -> Model:
    return Model(read_regular(os.path.join(patterns_dir(), MODEL_FILE), limits.SETTINGS_BYTES)[0])
