"""From the sweep file of Weights & Biases (W&B) to one of ours."""
