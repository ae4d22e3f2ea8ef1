"""The agents of Bosc and Vincent (2022), section 2.

Activations are laid out [features, tokens, batch]. Inside a Transformer the last two are
flattened into one, so a linear layer is one matrix product and every kernel runs along the batch.

Equation 1 is in `speaker`, equation 2 in `listener`, and the loss of section 2.2 in `loss`. OC and
FA (section 2.3 and equation 3) are in `architectures` and `embedder`.

Where the paper is silent, sizes and initial values follow the authors' code:

- FA's rows share one output layer, and feature embeddings have the size `width`. This gives their
  numbers of weights, about 169,000 and 142,000.
- Initial values are torch's, except that the speaker's symbol embeddings have sd 1/√width and its
  start vector is zero. The listener has Xavier matrices, and a last LayerNorm on both stacks.
- The listener's symbol embeddings are not scaled by √width.
"""
