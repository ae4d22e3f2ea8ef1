"""Fit the slope of y = 3x by gradient descent, when a fifth of the labels are lost as 0."""

import argparse
import random

parser = argparse.ArgumentParser()
parser.add_argument("--loss", choices=["squared", "absolute"], default="squared")
parser.add_argument("--lr", type=float, default=0.01)
parser.add_argument("--epochs", type=int, default=20)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()

random.seed(args.seed)
xs = [random.gauss(0, 1) for _ in range(200)]
ys = [random.gauss(3 * x, 0.3) if random.random() > 0.2 else 0 for x in xs]
slope = 0.0
for epoch in range(1, args.epochs + 1):
    for x, y in zip(xs, ys, strict=True):
        miss = slope * x - y
        pull = miss if args.loss == "squared" else (miss > 0) - (miss < 0)
        slope -= args.lr * pull * x
    print(f"epoch {epoch} error={abs(slope - 3):.4f}")
