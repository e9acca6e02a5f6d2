import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from tinygrad_nlp.metrics import (
    best_threshold,
    classification_report,
    confidence_interval,
    micro_f1,
    multi_label_report,
    welch_p_value,
)


def test_a_report_worked_by_hand():
    report = classification_report([0, 0, 0, 1], [0, 0, 1, 1], ["no", "yes"])
    assert report.confusion_matrix == [[2, 1], [0, 1]]
    assert (report.accuracy, report.precision) == (0.75, 0.75)
    assert vars(report.per_label["no"]) == {
        "precision": 1,
        "recall": 2 / 3,
        "f1": 0.8,
        "support": 3,
    }


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_reports_match_scikit_learn(peer, pairs):
    theirs, (truth, predicted) = peer("sklearn.metrics"), zip(*pairs)
    report = classification_report(truth, predicted, "abcd")
    scores = theirs.precision_recall_fscore_support(
        truth, predicted, average="macro", zero_division=0
    )
    assert (report.precision, report.recall, report.f1) == pytest.approx(scores[:3])
    matrix = theirs.confusion_matrix(truth, predicted, labels=range(4))
    assert report.confusion_matrix == matrix.tolist()


def test_intervals_and_p_values_match_scipy():
    a, b = [0.77, 0.781, 0.765], [0.75, 0.762, 0.741, 0.758]
    interval = scipy.stats.ttest_1samp(a, 0).confidence_interval()
    assert confidence_interval(a) == pytest.approx(tuple(interval))
    assert welch_p_value(a, b) == pytest.approx(scipy.stats.ttest_ind(a, b, equal_var=False).pvalue)


def test_too_little_to_go_on():
    assert confidence_interval([0.5]) is None
    assert welch_p_value([0.5], [0.4, 0.6]) is None
    assert welch_p_value([0.5, 0.5], [0.5, 0.5]) == 1


@given(
    st.lists(
        st.lists(
            st.tuples(st.booleans(), st.sampled_from([0.1, 0.3, 0.6, 0.9])), min_size=3, max_size=3
        ),
        min_size=1,
    )
)
def test_many_labels_are_scored_as_scikit_learn_scores_them(peer, table):
    truth, probabilities = np.array(table)[..., 0].astype(bool), np.array(table)[..., 1]

    def theirs(threshold, **options):
        score = peer("sklearn.metrics").f1_score
        return score(truth, probabilities >= threshold, zero_division=0, **options)

    report = multi_label_report(truth, probabilities >= 0.5, "abc")
    assert [each.f1 for each in report.per_label.values()] == pytest.approx(
        theirs(0.5, average=None)
    )
    best = micro_f1(truth, probabilities >= best_threshold(truth, probabilities))
    assert best == pytest.approx(max(theirs(cut, average="micro") for cut in (0, 0.2, 0.5, 0.8)))


def test_a_report_shows_as_tables():
    report = classification_report([0, 0, 0, 1], [0, 0, 1, 1], ["no", "<yes>"])
    rows = [line.split() for line in repr(report).splitlines()]
    assert rows[0] == ["Accuracy", "75.00%"]
    assert ["no", "100.00%", "66.67%", "80.00%", "3"] in rows
    assert rows[-2:] == [["no", "2", "1"], ["<yes>", "0", "1"]]
    assert "&lt;yes&gt;" in report._repr_html_()
