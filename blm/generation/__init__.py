"""Matrices from sequence rules and a lexicon, and variants of any basic matrices."""
