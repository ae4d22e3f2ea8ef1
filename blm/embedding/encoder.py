"""A pretrained encoder, run on batches of sentences that are equally long."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch

from blm.embedding.cache import Vector
from blm.embedding.pretrained import first_sentence, load_pretrained, trial_run
from blm.params import LAST_MEAN, Readout
from sweep.study import InputError

_BATCH_TOKENS = 768


class Encoder:
    def __init__(self, name: str, readouts: Sequence[Readout] = (LAST_MEAN,)) -> None:
        self._name, self._readouts = name, readouts
        self._tokenizer, model = load_pretrained(name)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._model = model.get_encoder() if model.config.is_encoder_decoder else model
        self._model.to(self._device)
        if self._device == "cpu":
            _multiply_with_onednn(self._model)
        with trial_run(name):
            last = len(self._states([self._tokenizer("a a a a a")["input_ids"]])) - 1
        if beyond := [layer for layer, _ in readouts if not -last - 1 <= layer <= last]:
            raise InputError(
                f"layer: {name} has no layer {beyond[0]}. Choose from 0 (the embeddings) to "
                f"{last}, or count back from -1 (the last)."
            )

    def embed_by_length(self, sentences: Sequence[str]) -> Iterator[tuple[list[str], list[Vector]]]:
        """Batches of sentences, with their vectors [batch, width] for each readout.

        A batch has one length, so no time goes into padding and none can reach a mean.
        """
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
                    vectors = self._pool([ids[r] for r in rows], [special[r] for r in rows])
                except (IndexError, RuntimeError, ValueError) as error:
                    raise InputError(
                        f"{self._name} fails on the {length} tokens of "
                        f"{sentences[rows[0]][:60]!r}: {first_sentence(error)}. "
                        "Shorten the sentence, or name another encoder."
                    ) from None
                yield [sentences[row] for row in rows], vectors

    def _pool(self, ids: list[list[int]], special: list[list[int]]) -> list[Vector]:
        states = self._states(ids)
        words = 1.0 - torch.tensor(special, device=self._device)[:, :, None]
        pooled = (
            (states[layer] * words).sum(1) / words.sum(1)
            if pooling == "mean"
            else states[layer][:, 0].clone()  # a view would keep every token in memory
            for layer, pooling in self._readouts
        )
        return [vectors.cpu().numpy() for vectors in pooled]

    @torch.inference_mode()
    def _states(self, ids: list[list[int]]) -> list[torch.Tensor]:
        """[batch, length, width] for the embeddings and each layer, or the last if it will do."""
        tokens = torch.tensor(ids, device=self._device)
        inner = any(readout.layer != -1 for readout in self._readouts)
        output = self._model(
            input_ids=tokens, attention_mask=torch.ones_like(tokens), output_hidden_states=inner
        )
        return [*output.hidden_states[:-1], output[0]] if inner else [output[0]]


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
