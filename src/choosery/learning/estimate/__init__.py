"""From trials to traits: each person alone, or everybody jointly."""
