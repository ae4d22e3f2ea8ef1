"""An encoder that takes no download and no time."""

import re


def save_tiny_bert(folder, sentences, width=32, seed=0):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = sorted({word for text in sentences for word in re.findall(r"\w+|[^\w\s]", text)})
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    vocabulary = {token: at for at, token in enumerate(tokens)}
    BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(folder)
    sizes = {"hidden_size": width, "intermediate_size": width, "max_position_embeddings": 64}
    config = BertConfig(vocab_size=len(tokens), num_hidden_layers=1, num_attention_heads=2, **sizes)
    torch.manual_seed(seed)
    BertModel(config).save_pretrained(folder)
    return folder
