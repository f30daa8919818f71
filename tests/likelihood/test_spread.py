from validation.spread_coverage import coverage


def test_a_mixed_logit_seldom_finds_a_spread_that_is_not_there():
    table = coverage(20)
    assert table.loc[0.0, "reported"] >= 0.95 > table.loc[0.0, "symmetric"]
    assert (table["reported"] >= 0.8).all()
