"""TRL's GRPO as it comes, with a reward in its own process. Reads and prints JSON."""

import json
import sys
import tempfile
import time
from typing import Any

import datasets
import peft
import torch
import transformers
import trl


class Clock(transformers.TrainerCallback):
    def __init__(self) -> None:
        self.readings: list[tuple[float, float]] = []

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.readings.append((time.time(), time.process_time()))


def has_even_length(completions: list[str], **_: Any) -> list[float | None]:
    return [float(len(each.strip()) % 2 == 0) for each in completions]


def train(base: str, prompts: list[list[int]], plan: dict[str, Any], folder: str) -> dict[str, Any]:
    tokenizer, clock = transformers.PreTrainedTokenizerFast.from_pretrained(base), Clock()
    texts = [tokenizer.decode(each) for each in prompts]
    assert tokenizer(texts).input_ids == prompts
    config = trl.GRPOConfig(
        output_dir=folder,
        max_steps=plan["steps"],
        per_device_train_batch_size=plan["batch_size"] * plan["group_size"],
        num_generations=plan["group_size"],
        max_completion_length=plan["harness"]["max_tokens"],
        learning_rate=plan["learning_rate"],
        seed=plan["seed"],
        # As the hub computes on a CPU. TRL's defaults are slower there.
        use_cpu=True,
        bf16=False,
        activation_checkpointing=False,
        save_strategy="no",
        logging_steps=1,
        report_to="none",
        disable_tqdm=True,
    )
    trainer = trl.GRPOTrainer(
        transformers.AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32),
        reward_funcs=has_even_length,
        args=config,
        train_dataset=datasets.Dataset.from_dict({"prompt": texts}),
        processing_class=tokenizer,
        peft_config=peft.LoraConfig(r=plan["lora_rank"], target_modules="all-linear"),
        callbacks=[clock],
    )
    trainer.train()
    lengths = [each["completions/mean_length"] for each in trainer.state.log_history[:-1]]
    return {"readings": clock.readings, "lengths": lengths}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(train(**json.load(sys.stdin), folder=scratch)))
