"""A tokenizer, and frozen word vectors, for a decoder that is trained from nothing."""

import string
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

import torch
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers
from torch import Tensor
from torch.nn.functional import normalize

from slim3d.errors import InputError
from slim3d.hub import from_hub
from slim3d.model.config import BackboneConfig
from slim3d.prompt.tokenizer import Codec

_END, _UNKNOWN = "[SEP]", "[UNK]"
_CHARACTERS = string.ascii_lowercase + string.digits
_BASIC = [_END, _UNKNOWN, *_CHARACTERS, *string.punctuation, *(f"##{c}" for c in _CHARACTERS)]


def new_vocabulary(
    config: BackboneConfig, said: Iterable[str], heard: Iterable[str]
) -> tuple[Codec, Tensor | None]:
    """A lower-case WordPiece vocabulary, from samples of the text of answers and of everything else.

    The tokens of answers come first, then the others by frequency, since the decoder can say only the first
    `config.vocabulary`. With word vectors it goes on to every token that their source knows.
    """
    if not config.word_vectors:
        splitter = _word_piece(_BASIC)

        def whole_words(text: str) -> list[str]:
            return [
                w for w, _ in splitter.pre_tokenizer.pre_tokenize_str(splitter.normalizer.normalize_str(text))
            ]

        common = chain(_BASIC, *(_by_frequency(map(whole_words, texts)) for texts in (said, heard)))
        return Codec(_word_piece(list(dict.fromkeys(common))[: config.vocabulary]).to_str(), _END), None

    rows, vectors = _word_vectors(config.word_vectors, config.word_width)
    splitter = _word_piece(list(rows))
    used = (_by_frequency(splitter.encode(text).tokens for text in texts) for texts in (said, heard))
    tokens = list(dict.fromkeys(chain(_BASIC, *used, rows)))
    return Codec(_word_piece(tokens).to_str(), _END), vectors[[rows[token] for token in tokens]]


@lru_cache(maxsize=1)  # the runs of a study all need the same
def _word_vectors(name: str, width: int) -> tuple[dict[str, int], Tensor]:
    """The row of each token that the sentence encoder knows, and the rows."""
    from transformers import AutoModel, AutoTokenizer

    known = from_hub(AutoTokenizer, name).get_vocab()
    if not known.keys() >= {*_BASIC, "[CLS]"}:
        raise InputError(f"word_vectors must have BERT's kind of vocabulary; {name} has not.")
    usable = [token for token in sorted(known, key=known.get) if token.isascii() and token[0] != "["]
    rows = {token: row for row, token in enumerate(dict.fromkeys(_BASIC + usable))}
    sentences = torch.tensor([[known["[CLS]"], known[token], known[_END]] for token in rows])
    with torch.no_grad(), torch.random.fork_rng(devices=[]):  # a run is the same whether or not it got here
        encoder = from_hub(AutoModel, name).eval()
        vectors = torch.cat([encoder(part).last_hidden_state.mean(1) for part in sentences.split(1024)])
    return rows, _principal(vectors, width)


def _principal(vectors: Tensor, width: int) -> Tensor:
    """Unit vectors in the `width` directions that matter most."""
    if width > vectors.shape[1]:
        raise InputError(f"word_width = {width}, but the word vectors have only {vectors.shape[1]} numbers.")
    vectors = normalize(vectors, dim=-1)
    vectors = vectors - vectors.mean(0)
    directions = torch.linalg.eigh((vectors.T @ vectors).double()).eigenvectors[:, -width:]
    return normalize(vectors @ directions.float(), dim=-1).half()


def _by_frequency(texts: Iterable[list[str]]) -> list[str]:
    return [token for token, _ in Counter(chain.from_iterable(texts)).most_common()]


def _word_piece(tokens: list[str]) -> Tokenizer:
    tokenizer = Tokenizer(models.WordPiece({token: i for i, token in enumerate(tokens)}, unk_token=_UNKNOWN))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.add_special_tokens([_END])
    return tokenizer
