"""Compare the meanings of texts, with all-MiniLM-L6-v2 on the GPU."""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
from models.bert import Bert
from models.files import load
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import CompiledTokenizer, Padding, Tokenizer, Truncation

import tensorpy as tp

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# The length to which sentence-transformers cuts this model's texts.
MAX_TOKENS = 256
# Bounds the memory that attention takes.
TEXTS_AT_ONCE = 32
SHOWN_CHARACTERS = 60


def read_tokenizer(path: Path) -> CompiledTokenizer:
    tokenizer = Tokenizer.from_file(path)
    tokenizer.padding, tokenizer.truncation = Padding(), Truncation(MAX_TOKENS)
    return tokenizer.compile()


def load_model(folder: Path | None) -> tuple[CompiledTokenizer, Bert]:
    heads = load(
        MODEL,
        folder,
        "config.json",
        lambda path: json.loads(path.read_bytes())["num_attention_heads"],
    )
    tokenizer = load(MODEL, folder, "tokenizer.json", read_tokenizer)
    return tokenizer, load(
        MODEL, folder, "model.safetensors", lambda path: Bert(load_file(path), heads)
    )


def tokenise(
    tokenizer: CompiledTokenizer, texts: list[str]
) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """The ids, padded to the longest text, and which of them are not padding."""
    # A "[SEP]" in a text is text.
    encodings = tokenizer.encode_batch(texts, encode_special_tokens=True)
    ids = np.array([encoding.ids for encoding in encodings], np.int32)
    return ids, np.array([encoding.attention_mask for encoding in encodings], bool)


def embed(tokenizer: CompiledTokenizer, model: Bert, texts: list[str]) -> tp.Tensor:
    batches = (texts[i : i + TEXTS_AT_ONCE] for i in range(0, len(texts), TEXTS_AT_ONCE))
    return tp.concat([model.embed(*map(tp.tensor, tokenise(tokenizer, b))) for b in batches])


def shorten(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= SHOWN_CHARACTERS else line[: SHOWN_CHARACTERS - 3] + "..."


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", nargs="+", metavar="TEXT")
    parser.add_argument(
        "--weights",
        type=Path,
        metavar="FOLDER",
        help=f"holds model.safetensors, config.json and tokenizer.json of {MODEL}; "
        "by default they are downloaded",
    )
    arguments = parser.parse_args()
    for number, text in enumerate(arguments.texts, start=1):
        try:
            text.encode()
        except UnicodeEncodeError:
            parser.error(f"text {number} is not valid in this locale's encoding")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    texts = arguments.texts
    tokenizer, model = load_model(arguments.weights)
    for number, text in enumerate(texts, start=1):
        length = len(tokenizer.encode(text, encode_special_tokens=True, truncation=None))
        if length > MAX_TOKENS:
            print(
                f"text {number} has {length} tokens; the first {MAX_TOKENS} count", file=sys.stderr
            )

    vectors = embed(tokenizer, model, texts)
    print("   " + "".join(f"{number:7}" for number in range(1, len(texts) + 1)))
    for i, similarities in enumerate((vectors @ vectors.T).tolist()):
        print(f"{i + 1:3}" + "".join(f"{s:7.3f}" for s in similarities), "", shorten(texts[i]))


if __name__ == "__main__":
    try:
        main()
    except tp.DeviceError as error:
        sys.exit(f"tensorpy: {error}")
