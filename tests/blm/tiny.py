"""Encoders that take no download and no time."""

import json
import re


def save_tiny_bert(folder, sentences, width=32, seed=0, layers=1):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = sorted({word for text in sentences for word in re.findall(r"\w+|[^\w\s]", text)})
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    vocabulary = {token: at for at, token in enumerate(tokens)}
    BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(folder)
    sizes = {"hidden_size": width, "intermediate_size": width, "max_position_embeddings": 64}
    config = BertConfig(
        vocab_size=len(tokens), num_hidden_layers=layers, num_attention_heads=2, **sizes
    )
    torch.manual_seed(seed)
    BertModel(config).save_pretrained(folder)
    return folder


def save_tiny_flaubert(folder, sentences):
    """Its tokenizer is FlauBERT's own, Moses and all, over single characters."""
    import torch
    from transformers import FlaubertConfig, FlaubertModel, FlaubertTokenizer

    letters = sorted(set("".join(sentences)) - {" "})
    special = ["<s>", "</s>", "<pad>", "<unk>", *(f"<special{n}>" for n in range(10))]
    tokens = [*special, *letters, *(f"{letter}</w>" for letter in letters)]
    folder.mkdir(exist_ok=True)
    (folder / "vocab.json").write_text(json.dumps({token: at for at, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("")
    FlaubertTokenizer(folder / "vocab.json", folder / "merges.txt").save_pretrained(folder)
    torch.manual_seed(0)
    config = FlaubertConfig(vocab_size=len(tokens), emb_dim=16, n_layers=1, n_heads=2)
    FlaubertModel(config).save_pretrained(folder)
    return folder


def save_tiny_camembert(folder, words):
    """A fill-mask model, in which each of `words` is one token."""
    import torch
    from transformers import CamembertConfig, CamembertForMaskedLM, CamembertTokenizer

    special = ["<s>NOTUSED", "<pad>", "</s>NOTUSED", "<unk>", "<s>", "</s>", "<mask>"]
    pieces = [*special, "▁", *sorted(set("".join(words))), *(f"▁{word}" for word in words)]
    tokenizer = CamembertTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = CamembertConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)
    CamembertForMaskedLM(config).save_pretrained(folder)
    return folder
