"""What a fastText user would run on the reviews: convert, train, and score the test split.

python fasttext_reviews.py FOLDER EPOCHS
"""

import json
import sys
import tempfile
from pathlib import Path

import fasttext

with tempfile.TemporaryDirectory() as folder:
    for split in ("train", "test"):
        lines = Path(sys.argv[1], f"{split}.jsonl").read_text("utf-8").splitlines()
        # fastText reads in file order, and these rows are sorted by label.
        rows = sorted(map(json.loads, lines), key=lambda row: row["text"][::-1])
        converted = "".join(f"__label__{row['label']} {row['text']}\n" for row in rows)
        Path(folder, split).write_text(converted, "utf-8")
    model = fasttext.train_supervised(
        f"{folder}/train", epoch=int(sys.argv[2]), thread=2, verbose=0
    )
    print(json.dumps({"result": model.test(f"{folder}/test")[1]}))
