"""The tables of the lessons, and random problems that are badly scaled."""

import numpy as np

POINTS = {"x": [1, 2, 3, 4], "y": [1, 2, 3, 4]}
POINTS_CSV = "x,y\n1,1\n2,2\n3,3\n4,4\n"
HOUSES_CSV = """\
크기(feet²),방 개수,층 개수,집 연식,"집 가격(1,000달러 기준)"
"2,105",5,1,40,469
"1,325",3,3,30,230
"1,425",3,2,20,300
872,2,1,40,170
"""
PRICE = "`집 가격(1,000달러 기준)`"
PRICE_ON_SIZE = f"{PRICE} ~ `크기(feet²)`"


def written(folder, content):
    path = folder / "data.csv"
    path.write_text(content, encoding="utf-8")
    return path


def badly_scaled(seed):
    """Correlated columns, off centre, with scales from 1e-6 to 1e9 and heavy-tailed noise."""
    random = np.random.default_rng(seed)
    width = int(random.integers(1, 10))
    rows, shared = int(random.integers(width + 20, 200)), random.choice([0, 0.5, 0.99])
    X = np.sqrt(1 - shared) * random.standard_normal((rows, width))
    X += np.sqrt(shared) * random.standard_normal((rows, 1))
    X += random.choice([0, 3, 100]) * random.standard_normal(width)
    y = X @ random.standard_normal(width) + random.choice([0.01, 1, 10]) * random.standard_t(
        3, rows
    )
    return X * 10 ** random.uniform(-6, 9, width), y * 10 ** random.uniform(-6, 9)


def plain(rows=60, width=3, seed=0):
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, width)) + 0.5
    return X, 1 + X @ random.standard_normal(width) + random.standard_t(4, rows)


def with_ones(X):
    return np.column_stack((np.ones(len(X)), X))
