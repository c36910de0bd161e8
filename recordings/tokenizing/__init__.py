"""From messages to ids and back, with the tokenizer and template that a model comes with."""
