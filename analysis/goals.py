"""Which way a result is better, as far as its name tells."""

import functools
import re

from analysis.spec import Goal

# In the order in which they decide: a Dice loss is a loss, and an FID score is an FID.
_WORDS: list[dict[Goal | None, str]] = [
    {"maximize": "dicecoef pearsoncoef"},
    {
        None: "std stdev sd var gap drop diff delta neg negative rank scale threshold weight coef "
        "weights time to reduction improvement degradation forgetting"
    },
    {"minimize": "loss losses error err bce distance bouldin toxicity"},
    {
        "minimize": "mse rmse rmsle mae mape smape nll logloss crossentropy perplexity ppl bpc bpb "
        "wer cer eer fid kid fvd lpips ece brier crps hausdorff fpr regret latency",
        "maximize": "acc accuracy bacc top1 top5 f1 fscore auc auroc auprc aupr prauc rocauc ap "
        "map iou miou jaccard dice psnr ssim msssim ndcg mrr hits hitrate precision recall "
        "sensitivity specificity mcc matthews kappa pearson pearsonr spearman spearmanr r2 bleu "
        "sacrebleu chrf rouge rougel rougelsum meteor cider bertscore em exactmatch pesq stoi "
        "tpr tar pass1 reward return winrate successrate throughput",
    },
    {"maximize": "score"},
]
_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")


@functools.lru_cache(maxsize=4096)
def guess_goal(name: str) -> Goal | None:
    """
    >>> [guess_goal(name) for name in ("valLoss", "metrics/mAP50(B)", "acc_std", "entropy")]
    ['minimize', 'maximize', None, None]
    """
    pieces = [piece.lower() for piece in _PIECE.findall(name)]
    # Capitals cut mIoU into three pieces.
    words = {"".join(pieces[at : at + size]) for at in range(len(pieces)) for size in (1, 2, 3)}
    for tier in _WORDS:
        if goals := [goal for goal, signs in tier.items() if words & set(signs.split())]:
            return goals[0] if len(goals) == 1 else None
    return None
