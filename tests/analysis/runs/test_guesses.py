import pandas as pd
import pytest

from analysis import InputError, analyze, write_report
from analysis.goals import guess_goal
from analysis.report import best_runs

NAMES = {
    "maximize": "mAP metrics/mAP50(B) mAP50-95 mAP@0.5 IoU val_mIoU meanIoU Dice PSNR SSIM AUROC "
    "nDCG@10 NDCG10 MRR valAcc testF1 Top-1 rougeL val_bacc R2 mean_test_score",
    "minimize": "FID fid_score ECE LPIPS valLoss RMSE dice_loss top1_error train/loss_epoch",
    None: "entropy acc_std loss_threshold neg_log_loss heatmap fidelity piece acc_per_ppl",
}


@pytest.mark.parametrize("goal", NAMES)
def test_a_common_name_tells_which_way_is_better(goal):
    assert [name for name in NAMES[goal].split() if guess_goal(name) != goal] == []


def test_the_highest_map_is_first():
    runs = pd.DataFrame({"lr": [0.1, 0.01, 0.001], "mAP50": [0.3, 0.8, 0.7]})
    assert analyze(runs).best["mAP50"].tolist() == [0.8, 0.7, 0.3]


def test_of_an_unknown_result_both_ends_are_shown_and_neither_is_best(tmp_path):
    result = analyze(pd.DataFrame({"lr": range(20), "zeta": range(119, 99, -1)}))
    assert [row.cells[1] for row in best_runs.table(result, 4, 1).rows] == [
        *("100", "101", "118", "119")
    ]
    assert "the lowest and the highest zeta" in best_runs.heading(result)
    assert "Best runs" not in write_report(result, tmp_path, title="t").read_text("utf-8")


def test_one_of_several_results_ranks_the_runs_only_if_it_is_named(tmp_path):
    scores = {"split0_test_score": [0.9, 0.8, 0.7], "mean_test_score": [0.5, 0.8, 0.7]}
    runs = pd.DataFrame({"param_C": [0.1, 1, 10], **scores})
    unasked = analyze(runs)
    assert unasked.best.empty
    assert "split0_test_score and mean_test_score. To choose one, add `--set" in unasked.notes[0]
    assert "not ranked" in write_report(unasked, tmp_path, title="t").read_text("utf-8")
    objective = {"objective": {"metric": "mean_test_score", "goal": "maximize"}}
    for result in (analyze(runs, {"outcomes": "mean_test_score"}), analyze(runs, {}, objective)):
        assert result.best["C"].tolist() == [1, 10, 0.1]


def test_counters_and_durations_do_not_compete_with_the_only_result():
    others = {"attempt": [1, 2, 3], "epoch": [9, 4, 7], "fit_time": [3.5, 1.5, 2.5]}
    assert analyze(pd.DataFrame({**others, "zeta": [5.0, 6.0, 4.0]})).best["row"][0] == 3


def test_optunas_value_is_its_objective():
    runs = {"number": [0, 1], "params_lr": [1, 2], "value": [2, 1], "user_attrs_loss": [1, 2]}
    assert analyze(pd.DataFrame(runs)).best["value"].tolist() == [1, 2]


def test_a_column_for_each_arm_gets_the_shape_that_is_needed():
    runs = pd.DataFrame({"old": [5.5, 7.5], "new": [1.5, 3.5]})
    shape = "the header `arm,score`, then `old,5.5`, `new,1.5`"
    for spec in ({}, {"compare": "old"}, {"outcomes": ["old", "new"]}):
        assert any(shape in note for note in analyze(runs, spec).notes)
    with pytest.raises(InputError, match=shape):
        analyze(runs, {"compare": "method"})


def test_a_guess_is_said_and_is_not_taken_for_knowledge(runs):
    spec = {"compare": "arch", "outcomes": ["loss"]}
    guessed, told = analyze(runs, spec), analyze(runs, spec, {"parameters": ["optimizer"]})
    assert "to be: arch, optimizer. Taken as results: entropy and loss." in guessed.notes[0]
    assert not guessed.comparison.origin.knows_parameters
    assert told.comparison.origin.knows_parameters
    assert told.notes == ()


def test_a_training_result_before_the_outcome_is_no_parameter_in_a_download(four_runs):
    own = {"Start Time": "", "Duration": "1s", "Run ID": list("abcd"), "Status": "FINISHED"}
    results = {"train_zeta": [0.1, 0.2, 0.8, 0.9], "val_zeta": four_runs["loss"]}
    runs = pd.DataFrame({**own, "arch": four_runs["arch"], **results})
    assert analyze(runs, {"outcomes": ["val_zeta"]}).design.parameters == ["arch"]


def test_a_name_that_only_holds_a_known_word_is_not_misjudged():
    names = ("dice_coef", "jaccard_distance", "tpr_at_fpr", "time_to_accuracy", "error_reduction")
    assert list(map(guess_goal, names)) == ["maximize", "minimize", None, None, None]
