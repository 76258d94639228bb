"""Topics from sentence embeddings.

    python examples/topics.py [EMBEDDINGS.npy TEXTS.txt]

Embeddings come from any model, such as SentenceTransformer(name).encode(texts). Without
arguments, generated texts are embedded by latent semantic analysis.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score

import cvi_tune

VOCABULARIES = [
    "invoice refund charge payment card billing receipt price",
    "password login account reset locked access email verify",
    "parcel delivery late courier tracking address shipping lost",
    "crash error update screen freeze install version slow",
    "size colour return exchange fit fabric small large",
]
COMMON_WORDS = "please help today again thanks urgent question problem order need"

truth = None
if len(sys.argv) == 3:
    embeddings, texts = np.load(sys.argv[1]), Path(sys.argv[2]).read_text().splitlines()
else:
    rng = np.random.default_rng(0)
    truth = rng.integers(len(VOCABULARIES), size=1000)
    texts = [
        " ".join(
            [
                *rng.choice(VOCABULARIES[topic].split(), 6),
                *rng.choice(COMMON_WORDS.split(), 3),
            ]
        )
        for topic in truth
    ]
    term_weights = TfidfVectorizer().fit_transform(texts)
    embeddings = TruncatedSVD(40, random_state=0).fit_transform(term_weights)

result = cvi_tune.tune("auto", embeddings, metric="cosine")
table = result.describe_clusters()
for size, rows in zip(table["size"], table["typical_rows"], strict=True):
    print(f"{size:5} texts, such as: {texts[rows[0]]}")
print("Other levels:", [option.n_clusters for option in result.alternatives(2)])
if truth is not None:
    print(f"Agreement with the truth: {adjusted_rand_score(truth, result.labels_):.2f}")
