import math

import pytest
import torch

from agents.kernels import plain
from agents.kernels.cpu import functions as compiled
from tests.agents.kernel_cases import (
    RATE,
    WIDTH,
    assert_each_key_is_dropped_by_itself,
    assert_gradients_with_dropout,
    assert_matches_plain,
    attention_case,
    correlation,
    dropout_factors,
    feed_forward_case,
    layer_norm_case,
    sampling_case,
)


@pytest.mark.parametrize(
    "case", [attention_case, feed_forward_case, layer_norm_case, sampling_case]
)
def test_kernel_matches_torch_in_double_precision(case, monkeypatch):
    monkeypatch.delattr(compiled, "plain")
    found = assert_matches_plain(compiled, *case())
    assert all(tensor.data_ptr() % 64 == 0 for tensor in found)


@pytest.mark.usefixtures("no_plain_fallback")
@pytest.mark.parametrize("case", [attention_case, feed_forward_case])
def test_gradients_with_dropout_match_finite_differences(case):
    assert_gradients_with_dropout(compiled, *case())


def test_attention_survives_scores_far_beyond_the_range_of_exp():
    run, (x, key_value, packed) = attention_case()
    key_value[:WIDTH] *= 200
    expected = run(plain, 0.0, x, key_value, packed)
    torch.testing.assert_close(
        run(compiled, 0.0, x, key_value, packed), expected, rtol=0, atol=1e-3
    )


@pytest.mark.parametrize("case", [attention_case, feed_forward_case])
def test_a_nan_spreads_to_its_own_token_only(case):
    run, (x, *others) = case()
    x[0, 5] = math.nan
    assert run(compiled, 0.0, x, *others).isnan().any(0).nonzero().tolist() == [[5]]


@pytest.mark.parametrize("backend", [compiled, plain])
@pytest.mark.parametrize(("site", "masks"), [("update", 1), ("hidden", 2), ("attention", 2)])
def test_dropout_has_its_rate_and_scale_and_independent_masks(backend, site, masks):
    # A value from the core also passes the update's mask, so it must survive two draws.
    survival = (1 - RATE) ** masks
    factors = dropout_factors(backend, site)
    kept = factors > 0.5
    torch.testing.assert_close(factors, kept / survival, rtol=0, atol=1e-4)
    assert kept.float().mean().item() == pytest.approx(survival, abs=0.01)
    assert correlation(factors, dropout_factors(backend, site)) < 0.025
    assert correlation(factors[1:], factors[:-1]) < 0.025
    for columns in (1, 2, 8, 16, 32, 64, 128):
        assert correlation(factors[:, columns:], factors[:, :-columns]) < 0.025


def test_each_key_is_dropped_by_itself():
    assert_each_key_is_dropped_by_itself(compiled, columns=4096, tolerance=0.025)
