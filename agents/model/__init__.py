"""The agents of Bosc and Vincent (2022), section 2.

Activations are laid out [features, tokens, batch]. Inside a Transformer the last two are
flattened into one, so a linear layer is one matrix product and every kernel runs along the batch.
"""
