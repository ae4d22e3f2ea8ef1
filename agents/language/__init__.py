"""Measures of a language, as plain functions that suit any game. docs/measures.md defines them.

A message is a sequence of symbols without its eos, and a meaning a sequence of attribute values.
Symbols and values may be anything hashable. A measure with no data is None.
An EGG `Interaction` can stand for the messages, and then for their meanings too.
"""

from agents.language.concatenation import (
    listener_concatenability,
    speaker_concatenability,
    transitivity,
)
from agents.language.disentanglement import (
    bag_of_symbols_disentanglement,
    positional_disentanglement,
)
from agents.language.roles import role_prediction_error
from agents.language.topography import topographic_similarity
from agents.language.usage import message_entropy, vocabulary_used

__all__ = [
    "bag_of_symbols_disentanglement",
    "listener_concatenability",
    "message_entropy",
    "positional_disentanglement",
    "role_prediction_error",
    "speaker_concatenability",
    "topographic_similarity",
    "transitivity",
    "vocabulary_used",
]
