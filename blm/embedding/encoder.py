"""A pretrained encoder, mean-pooled over batches of sentences that are equally long."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch

from blm.embedding.cache import Vector
from blm.embedding.pretrained import load_pretrained
from sweep.study import InputError

_BATCH_TOKENS = 768


class Encoder:
    def __init__(self, name: str) -> None:
        self._name = name
        self._tokenizer, model = load_pretrained(name)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._model = model.get_encoder() if model.config.is_encoder_decoder else model
        self._model.to(self._device)
        if self._device == "cpu":
            _multiply_with_onednn(self._model)

    def embed_by_length(self, sentences: Sequence[str]) -> Iterator[dict[str, Vector]]:
        """A batch has one length, so no time goes into padding and none can reach a mean."""
        tokens = self._tokenizer(list(sentences), return_special_tokens_mask=True, verbose=False)
        ids, special = tokens["input_ids"], tokens["special_tokens_mask"]
        by_length = defaultdict(list)
        for row, sentence in enumerate(sentences):
            if all(special[row]):
                raise InputError(f"{self._name} finds no token in {sentence!r}. Remove it.")
            by_length[len(ids[row])].append(row)
        for length in sorted(by_length, reverse=True):  # One that is too long then fails at once.
            alike = torch.tensor(by_length[length])
            for batch in alike.tensor_split(
                min(len(alike), 1 + len(alike) * length // _BATCH_TOKENS)
            ):
                rows = batch.tolist()
                try:
                    means = self._pool([ids[r] for r in rows], [special[r] for r in rows])
                except (IndexError, RuntimeError, ValueError) as error:
                    raise InputError(
                        f"{self._name} fails on the {length} tokens of "
                        f"{sentences[rows[0]][:60]!r}: {str(error).splitlines()[0]} "
                        "Shorten the sentence, or name another encoder."
                    ) from None
                yield {sentences[row]: mean for row, mean in zip(rows, means, strict=True)}

    @torch.inference_mode()
    def _pool(self, ids: list[list[int]], special: list[list[int]]) -> Vector:
        tokens = torch.tensor(ids, device=self._device)  # [batch, length]
        hidden = self._model(input_ids=tokens, attention_mask=torch.ones_like(tokens))[0]
        words = 1.0 - torch.tensor(special, device=self._device)[:, :, None]
        means: Vector = ((hidden * words).sum(1) / words.sum(1)).cpu().numpy()
        return means


def _multiply_with_onednn(model: torch.nn.Module) -> None:
    """torch gives float32 products to MKL, which runs at half speed or less on AMD processors.

    An input in oneDNN's layout takes a dense layer to that library instead, at the same precision.
    """
    if not all(library.is_available() for library in (torch.backends.mkl, torch.backends.mkldnn)):
        return
    for layer in model.modules():
        if type(layer) is torch.nn.Linear:
            layer.register_forward_pre_hook(lambda _, inputs: inputs[0].to_mkldnn())
            layer.register_forward_hook(lambda _, inputs, output: output.to_dense())
