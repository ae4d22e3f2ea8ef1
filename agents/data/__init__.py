"""From a corpus of events to the tensors that the agents see."""
