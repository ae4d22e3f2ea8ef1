"""Statistics as pure functions of arrays. Shapes use n runs, k terms and G clusters."""
