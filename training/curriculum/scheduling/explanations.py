"""What each code in a `Choice` means, in a line that a page can show."""

REASONS = {
    "random": "Drawn at random from the tasks that could be chosen.",
    "near_half": "The success rate drawn for it was among the nearest to one half.",
    "central": "In the first batch: the most typical task of its environment.",
    "novel": "In the first batch: the task least like those already in it.",
    "coverage": "Its environment was due a turn, and it was among the least tried there.",
    "exploitation": "Its rewards were predicted to vary most, allowing for repeats.",
    "best_of_environment": "The most promising task of one of the most promising environments.",
    "best_overall": "Among the most promising tasks left, whatever their environment.",
}

FIGURES = {
    "score": "What the strategy ranked it by. Higher is better.",
    "mean": "Its expected reward, with the environment's range scaled to 0 to 1.",
    "drawn_mean": "A success rate drawn from what its results make plausible.",
    "contrast": "Its group's predicted standard deviation, times the share of pairs that differ.",
    "similar_contrast": "The contrast predicted from its environment and similar tasks alone.",
    "doubt": "How far off its predicted contrast may be. Doubt counts in a task's favour.",
    "freshness": "What is left of its score after its recent repeats, from 0 to 1.",
    "variance": "The variance predicted for its group's rewards, from 0 to 0.25.",
    "variance_rank": "The share of all tasks whose predicted variance is lower.",
    "redundancy": "Its highest similarity to a task that was already in the batch.",
    "progress": "How far its rewards beat their forecasts. At 0 or less it is paused.",
    "times_chosen": "How many earlier batches held it.",
    "groups": "How many of its groups have been scored.",
    "centrality": "Its mean similarity to the tasks of its environment.",
    "novelty": "How unlike the batch so far it is, from 0 to 1.",
}

RELAXATIONS = {
    "batch_size": "Fewer tasks could be chosen than a batch holds, so it has all of them.",
    "weights": "An environment had too few tasks for its weight, so others took its places.",
    "scaled_caps": "There were too few environments for the usual caps, so each was given more.",
    "progress_filter": "Only paused tasks were left, so some were exploited all the same.",
    "three_step_cap": "An environment gave more than its cap for three steps in a row.",
    "step_cap": "An environment gave more than its cap for one step.",
    "repeat_limit": "A task was chosen for a third step in a row, as no other was left.",
}
