"""The picks of ``validation.adaptive_camera`` use no answer that a survey would not have had."""

from dataclasses import replace

import numpy as np
import pandas as pd

from validation.adaptive_camera import PICKED, among, camera, candidates, cross_fitted_picks


def test_picks_follow_the_answers_picked_so_far_and_no_other_answer_of_those_served(shared):
    study, choices = camera(pd.read_csv(shared / "data/camera.csv").query("person <= 60"))
    served, others = candidates(choices)[::2], candidates(choices)[1::2]
    picks = cross_fitted_picks(study, choices, 0)
    assert all(len(set(picked) & set(own)) == PICKED for picked, own in zip(picks, served, strict=True))

    # Ten people keep the answers that led to their picks. All other answers of this half change, as does
    # everybody's every held-out answer.
    kept = among(choices, others) | among(choices, picks[:10, :-1])
    changed = replace(choices, chosen=np.where(kept, choices.chosen, (choices.chosen + 1) % 5))
    again = cross_fitted_picks(study, changed, 0)
    assert np.array_equal(again[:10], picks[:10])
    assert np.array_equal(again[:, 0], picks[:, 0])
    assert (again[10:] != picks[10:]).any(axis=1).mean() > 0.8
