"""How far a comparison holds, and what the parameters do to the outcomes."""
