import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

from pqk import PQKError
from pqk.data.cart import Cart
from pqk.data.digits import Digits
from pqk.data.motifs import Motifs, all_constructs
from pqk.data.preprocessing import Preprocessing, fit_preprocessor
from pqk.data.splits import inner_folds

ANGLES = {"reduction": "none", "scaling": "angle"}


@pytest.fixture(scope="module")
def cart_split(mirror, tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("data"))

    def split(**settings):
        source = Cart(folder=folder, **settings)
        return source.split(source.load())

    return split


def accuracy(split, settings, model, seed=0):
    transform = fit_preprocessor(settings, split, seed).transform
    model.fit(transform(split.train.table), split.train.target)
    return model.score(transform(split.test.table), split.test.target)


def test_cart_gives_the_published_classical_accuracy(cart_split):
    split = cart_split()
    assert (len(split.train), len(split.test), split.fold_groups) == (172, 74, None)
    assert len({*split.train.groups, *split.test.groups}) == 216
    score = accuracy(split, Preprocessing(**ANGLES), SVC(C=10.75, gamma=0.04))
    assert score == pytest.approx(0.7432, abs=5e-5)


def test_cart_encoders_follow_the_declared_alphabet(cart_split):
    split = cart_split(only_short=True)
    ids = split.test.table.to_numpy()
    one_hot = fit_preprocessor(Preprocessing(**ANGLES), split).transform(split.test.table)
    np.testing.assert_array_equal(one_hot, np.eye(15)[ids].reshape(-1, 60) * np.pi / 2)
    binary = fit_preprocessor(Preprocessing(encoder="binary", angle=1, **ANGLES), split)
    bits = [[int(bit) for motif in row for bit in f"{motif + 1:04b}"] for row in ids]
    np.testing.assert_array_equal(binary.transform(split.test.table), bits)


@pytest.mark.parametrize(("setting", "rows"), [("only_short", 7), ("only_full", 10)])
def test_cart_filters_keep_row_ids_and_leave_too_few_for_ten_folds(cart_split, setting, rows):
    whole, train = cart_split().train, cart_split(**{setting: True}).train
    assert (len(train), train.digest) == (rows, whole.digest)
    assert train.table.equals(whole.table.loc[train.table.index])
    with pytest.raises(PQKError, match="too few for 10 folds"):
        inner_folds(train.target, train.task, 10)


def test_cart_labels_follow_the_settings(cart_split):
    measured = cart_split(task="regression").train.target
    assert measured[0] == 0.207063911
    labels = cart_split(threshold=0.5, negative_label=0, motifs=("motif.1",)).train
    np.testing.assert_array_equal(labels.target, measured > 0.5)
    assert list(labels.table) == ["motif.1"]
    with pytest.raises(PQKError, match="single class"):
        cart_split(threshold=5)
    with pytest.raises(PQKError, match="leave no rows"):
        cart_split(only_short=True, only_full=True)


@pytest.mark.parametrize(
    ("source", "settings"),
    [
        (Cart, {"motifs": ("motif", "motif")}),
        (Cart, {"motifs": ("motif.9",)}),
        (Cart, {"target": "cytotoxicity"}),
        (Digits, {"images": 5000}),
        (Digits, {"test_size": 1.0}),
        (Motifs, {"rows": 3}),
        (Motifs, {"noise": -1}),
    ],
)
def test_bad_settings_are_named(source, settings):
    with pytest.raises(PQKError, match=f"data.{next(iter(settings))}"):
        source(**settings)


def test_motifs_are_seeded_synthetic_and_learnable_at_any_size():
    source = Motifs(rows=3000)
    data = source.load(1)
    assert data.digest == source.load(1).digest != source.load(2).digest
    assert "synthetic" in data.description
    assert len(all_constructs().drop_duplicates()) == len(set(data.groups)) == 2379
    split = source.split(data, 1)
    assert not set(split.train.groups) & set(split.test.groups)
    assert accuracy(split, Preprocessing(**ANGLES), SVC()) > 0.8


def test_digits_take_the_published_split_and_embed_new_images_well():
    images, labels = load_digits(return_X_y=True)
    published = train_test_split(images[:1000], labels[:1000], test_size=0.33, random_state=42)
    split = Digits().split(Digits().load())
    np.testing.assert_array_equal(split.test.table, published[1])
    assert len(split.spare) == 797
    assert len(np.unique(images, axis=0)) == len(images)
    settings = Preprocessing(
        standardise=False, reduction="tsne", tsne_iterations=400, scaling="range", limit=0.9
    )
    assert accuracy(split, settings, SVC(C=10, gamma=8), seed=7) >= 0.97
