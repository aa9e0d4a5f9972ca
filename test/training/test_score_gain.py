from recap_offline.training.score_gain import safe_gain


def test_the_gain_is_capped_and_falls_with_the_scores_of_photos_without_the_object():
    assert safe_gain([0.0] * 100) == 2.0
    assert safe_gain([0.0] * 990 + [0.56] * 10) == 1.25
    assert safe_gain([0.0] * 990 + [0.875] * 10) == 0.8
    assert safe_gain([0.0] * 999 + [0.99]) == 2.0
