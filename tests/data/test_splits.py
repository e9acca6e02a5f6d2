"""From a file, a folder or a Hub id to three splits."""

from collections import Counter

import datasets

from tinygrad_nlp.data import load_dataset, toy_reviews


def hub_data():
    features = {
        "text": datasets.Value("string"),
        "label": datasets.ClassLabel(names=["neg", "pos"]),
    }

    def split(name, labels):
        columns = {"text": [f"{name} {row}" for row in range(len(labels))], "label": labels}
        return datasets.Dataset.from_dict(columns, datasets.Features(features))

    labels = {"train": [1, 0, 1], "validation": [0, 1], "test": [1]}
    return {name: split(name, labels[name]) for name in labels}


def test_one_file_gets_a_seeded_stratified_split(tmp_path):
    path = tmp_path / "all.txt"
    path.write_text("".join(f"{'ab'[row >= 80]} ||| text {row}\n" for row in range(100)))
    data = load_dataset(path)
    assert Counter(data.validation.labels) == Counter(data.test.labels) == {"a": 8, "b": 2}
    assert len({text for split in data.splits.values() for text in split.texts}) == 100
    assert data == load_dataset(path)
    assert data.test != load_dataset(path, split_seed=1).test


def test_a_folder_in_the_hubs_layout_keeps_its_class_names(tmp_path):
    for name, split in hub_data().items():
        split.to_parquet(tmp_path / "data" / f"{name}-00000-of-00001.parquet")
    (tmp_path / "README.md").write_text("A card.")
    data = load_dataset(tmp_path)
    assert data.train.labels == ["pos", "neg", "pos"]
    assert data.test.texts == ["test 0"]


def test_toy_reviews_are_seeded_and_held_out():
    data = toy_reviews()
    texts = [text for split in data.splits.values() for text in split.texts]
    assert len(set(texts)) == len(texts) == 5000
    assert data == toy_reviews() != toy_reviews(seed=1)
    assert data.synthetic
