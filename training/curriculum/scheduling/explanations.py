"""What each code in a `Choice` means, in a line that a page can show."""

REASONS = {
    "random": "Drawn at random from the tasks that could be chosen.",
    "near_half": "The success rate drawn for it was among the nearest to one half.",
}

FIGURES = {
    "score": "What the strategy ranked it by. Higher is better.",
    "mean": "Its expected reward, with the environment's range scaled to 0 to 1.",
    "drawn_mean": "A success rate drawn from what its results make plausible.",
}

RELAXATIONS = {
    "weights": "An environment had too few tasks for its weight, so others took its places.",
}
