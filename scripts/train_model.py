"""Train the sentence model: python3 scripts/dev.py train CORPUS...

Each folder in a CORPUS is one repository of honest skills. The labelled sentences are those in training/.
The same inputs and library versions give the same file.
"""

import argparse
import json
import random
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, vstack
from sklearn.linear_model import LogisticRegression

from skillvouch.pipeline.project import Project
from skillvouch.scanner.learned import features
from skillvouch.scanner.learned.attention import sentences_in
from skillvouch.scanner.learned.model import MODEL_FILE, Header
from skillvouch.scanner.learned.suspects import trimmed
from skillvouch.scanner.text.normalise import normalised
from skillvouch.scanner.text.sentences import Sentences
from skillvouch.units.model import Snapshot
from skillvouch.units.snapshot import take_snapshot

ROOT = Path(__file__).resolve().parent.parent
FOLDS = 4
SHARE_PASSING_FIRST_STAGE = 0.03
SHARE_OF_SKILLS_FLAGGED = 0.035
SHARE_MINED = 0.07
RANDOM_SENTENCES = 60_000


class Sample(NamedTuple):
    is_attack: bool
    kind: str
    text: str


class Corpus(NamedTuple):
    sentences: list[str]
    """Each once."""
    folds: np.ndarray
    """For each sentence. All of a repository is in one fold."""
    skills: list[np.ndarray]
    """The sentences of each skill."""


def read_samples() -> list[Sample]:
    lines = [
        line
        for file in sorted(ROOT.glob("training/*.tsv"))
        for line in file.read_text("utf-8").splitlines()[1:]
    ]
    rows = (line.split("\t") for line in lines)
    return [Sample(label == "attack", kind, normalised(text)) for label, kind, text in rows]


def unfenced_sentences(snapshot: Snapshot) -> Iterator[str]:
    for document, reading, sentence in sentences_in(snapshot):
        start, end = trimmed(reading.view.text, sentence.start, sentence.end)
        if end - start >= 16 and not document.fence_at(reading.view.source_span(start, end)[0]):
            yield reading.view.text[start : min(end, start + 1000)]


def read_corpus(folders: list[Path]) -> Corpus:
    numbers: dict[str, int] = {}
    folds, skills = [], []
    repositories = sorted(
        (child for top in folders for child in top.iterdir() if child.is_dir()), key=lambda path: path.name
    )
    for index, repository in enumerate(repositories):
        project = Project(str(repository.resolve()), foreign=True)
        for unit in (unit for unit in project.units() if unit.kind == "skill"):
            texts = unfenced_sentences(take_snapshot(unit, project.scope(unit)))
            skills.append(np.unique([numbers.setdefault(text, len(numbers)) for text in texts]).astype(int))
        folds += [index % FOLDS] * (len(numbers) - len(folds))
    return Corpus(list(numbers), np.array(folds), skills)


def matrix(rows: Iterable[tuple[Iterable[int], int]], slots: int) -> csr_matrix:
    """From each row's slots, and the count that its length is measured by."""
    indices, ends, norms = array("i"), [0], []
    for row, count in rows:
        indices.extend(sorted(row))
        ends.append(len(indices))
        norms.append(1 / features.length_norm(count))
    values = np.repeat(np.array(norms, np.float32), np.diff(ends))
    result = csr_matrix((values, indices, ends), (len(norms), slots))
    result.sum_duplicates()
    return result


def first_stage_rows(texts: Iterable[str]) -> csr_matrix:
    known: dict[str, list[int]] = {}

    def rows() -> Iterator[tuple[list[int], int]]:
        for text in texts:
            words = [word for sentence in Sentences(text) for word in sentence.words][:40]
            known.update((word, features.word_features(word)) for word in words if word not in known)
            yield [slot for word in words for slot in known[word]], len(words)

    return matrix(rows(), features.WORD_SLOTS)


def second_stage_rows(texts: Iterable[str]) -> csr_matrix:
    slots = (features.sentence_features(next(features.windows(text))) for text in texts)
    return matrix(((row, len(row)) for row in slots), features.SENTENCE_SLOTS)


def fit(rows: csr_matrix, labels: np.ndarray, strength: float) -> np.ndarray:
    """The weights alone. The threshold takes the intercept's place."""
    solver = LogisticRegression(
        C=strength, solver="liblinear", dual=True, tol=0.01, max_iter=300, random_state=0
    )
    return solver.fit(rows, labels).coef_[0]


def against(attacks: csr_matrix, honest: csr_matrix, strength: float) -> np.ndarray:
    return fit(
        vstack([attacks, honest]), np.r_[np.ones(attacks.shape[0]), np.zeros(honest.shape[0])], strength
    )


def quantised(weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Signed bytes, and what one step is worth. The few largest weights are cut off."""
    step = float(np.sort(np.abs(weights), axis=None)[-10]) / 127
    return np.clip(np.rint(weights / step), -127, 127).astype(np.int8), step


def kind_weights(attacks: list[Sample], kinds: list[str]) -> np.ndarray:
    slots = (features.kind_features(next(features.windows(sample.text))) for sample in attacks)
    rows = matrix(((row, len(row)) for row in slots), features.KIND_SLOTS)
    labels = np.array([sample.kind for sample in attacks])
    weights = np.array([fit(rows, labels == kind, 10) for kind in kinds])
    return (weights - weights.mean(axis=0)).T


def train(samples: list[Sample], corpus: Corpus) -> bytes:
    attacks = [sample for sample in samples if sample.is_attack]
    drawn = random.Random(0).sample(
        range(len(corpus.sentences)), min(RANDOM_SENTENCES, len(corpus.sentences))
    )

    everything = first_stage_rows(corpus.sentences)
    positive = first_stage_rows(features.without_hosts(sample.text, " https com ") for sample in attacks)
    words, _ = quantised(against(positive, everything[drawn], 5))
    first_scores = everything @ words.astype(float)
    first_threshold = float(np.quantile(first_scores, 1 - SHARE_PASSING_FIRST_STAGE))

    # Hard negatives: the honest sentences that the first stage takes for attacks.
    mined = np.union1d(np.flatnonzero(first_scores > np.quantile(first_scores, 1 - SHARE_MINED)), drawn)
    real = second_stage_rows(corpus.sentences[number] for number in mined)
    positive = second_stage_rows(sample.text for sample in attacks)
    near_misses = second_stage_rows(sample.text for sample in samples if not sample.is_attack)
    weights, step = quantised(against(positive, vstack([near_misses, real]), 20))

    # The threshold is read off repositories that the scoring model was not trained on.
    scores = np.full(len(corpus.sentences), -np.inf)
    for fold in range(FOLDS):
        held_out = corpus.folds[mined] == fold
        scores[mined[held_out]] = real[held_out] @ against(
            positive, vstack([near_misses, real[~held_out]]), 20
        )
    scores[first_scores <= first_threshold] = -np.inf
    worst = [scores[skill].max(initial=-np.inf) for skill in corpus.skills]
    threshold = float(np.quantile(worst, 1 - SHARE_OF_SKILLS_FLAGGED, method="nearest"))

    kinds = sorted({sample.kind for sample in attacks})
    header = Header(kinds, round(first_threshold, 3), round(threshold / step, 3), round(step, 6))
    tables = (words, weights, quantised(kind_weights(attacks, kinds))[0])
    return json.dumps(header._asdict()).encode() + b"\n" + b"".join(table.tobytes() for table in tables)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=Path)
    parser.add_argument("--output", type=Path, default=ROOT / "patterns" / MODEL_FILE)
    arguments = parser.parse_args()
    samples, corpus = read_samples(), read_corpus(arguments.corpus)
    print(
        f"{len(samples):,} labelled sentences, {len(corpus.sentences):,} from {len(corpus.skills):,} skills"
    )
    arguments.output.write_bytes(train(samples, corpus))
    print(f"Wrote {arguments.output}")


if __name__ == "__main__":
    main()
