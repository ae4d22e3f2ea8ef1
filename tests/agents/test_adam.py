import torch

from agents.adam import Adam


def test_steps_are_those_of_torchs_adam():
    start, target = torch.randn(3, 5), torch.randn(5, 3)
    ours, theirs = start.clone().requires_grad_(), start.clone().requires_grad_()
    adam, stock = Adam([ours], lr=0.1, beta2=0.95), torch.optim.Adam([theirs], 0.1, (0.9, 0.95))
    for _ in range(10):
        # The transpose gives a gradient that is not laid out like its weight.
        adam.descend((ours.T.contiguous() - target).square().sum())
        stock.zero_grad()
        (theirs.T - target).square().sum().backward()
        stock.step()
    torch.testing.assert_close(ours, theirs)


def test_a_weight_that_is_not_used_stays_as_it_is():
    used, unused = torch.ones(2, requires_grad=True), torch.ones(2, requires_grad=True)
    Adam([used, unused], lr=0.5, beta2=0.95).descend(used.sum())
    assert (used.tolist(), unused.tolist()) == ([0.5, 0.5], [1, 1])
