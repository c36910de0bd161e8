"""A random model, rows for it, and the loss written out without TRL."""

import random

import torch

from tests.inference.engine.real import untrained
from tests.recordings import vocabulary
from training.grpo.learner import Learner
from training.grpo.policies import Hardware
from training.grpo.rows import Row
from training.plans import Plan

TEMPLATE = "{% for message in messages %}{{ message.content }}{% endfor %}"


def save(folder, family="llama", **shape):
    untrained.model(family, **shape).save_pretrained(folder)
    tokenizer = untrained.tokenizer()
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(folder)
    return str(folder)


def save_talker(folder, **shape):
    """One that a hub can play, record and train."""
    vocabulary.write(folder, vocabulary.template("plain"))
    shape |= {"vocab_size": vocabulary.SIZE, "eos_token_id": vocabulary.END}
    untrained.model(**shape, max_position_embeddings=1024).save_pretrained(folder)
    return str(folder)


def learner(base, hardware=None, **plan):
    plan = {"learning_rate": 1e-3, "lora_rank": 4} | plan
    return Learner(base, None, Plan(**plan), hardware or Hardware())


def logprobs(model, ids, temperature=1.0):
    tokens = torch.tensor(ids, device=model.device)
    logits = model(tokens[None]).logits[0, :-1].float() / temperature
    found = logits.log_softmax(-1).gather(-1, tokens[1:, None])[:, 0].cpu()
    return torch.cat([torch.zeros(1), found])


def row(model, ids, mask, advantage, temperature=1.0, shift=0.0):
    """As if that model had sampled it, but for `shift` in each log-probability."""
    exact = logprobs(model, ids, temperature or 1).tolist()
    return Row(
        ids,
        mask,
        [(a + shift) * b for a, b in zip(exact, mask, strict=True)],
        advantage,
        temperature,
    )


def rows(model, count=6, seed=0, **options):
    """Of two turns each, with a tool's result between them and a line break after."""
    chance, made = random.Random(seed), []
    for _ in range(count):
        mask = [trained for trained in (0, 1, 0, 1, 0) for _ in range(chance.randint(1, 6))]
        ids = [chance.randrange(96) for _ in mask]
        made.append(row(model, ids, mask, chance.uniform(-2, 2), **options))
    return made


def loss(model, given, reference=None, kl_weight=0.0):
    """docs/grpo.md's formula, one row at a time."""
    total = 0
    for each in given:
        temperature = each.temperature or 1
        now = logprobs(model, each.token_ids, temperature)
        ratio = (now - torch.tensor(each.logprobs)).exp()
        terms = -torch.min(
            ratio.clamp(max=3) * each.advantage, ratio.clamp(0.8, 1.28) * each.advantage
        )
        if reference:
            apart = logprobs(reference, each.token_ids, temperature).detach() - now
            terms = terms + kl_weight * ratio * (apart.exp() - apart - 1)
        total += (terms * torch.tensor(each.loss_mask)).sum()
    return total / sum(each.trained_tokens for each in given)


def flat(tensors):
    return torch.cat([each.detach().flatten().cpu() for each in tensors])


def weights(learner):
    return flat(learner.weights.values())


def gradient(learner, given):
    """Update, and give the gradient that the optimiser saw, as it was before clipping."""
    seen = []
    hook = learner.optimiser.register_step_pre_hook(
        lambda *_: seen.append(flat(each.grad for each in learner.weights.values()))
    )
    update = learner.update(given)
    hook.remove()
    return seen[0] * max(update.gradient_norm, 1)


def alike(first, second, within=1e-4):
    return first.norm() > 0 and (first - second).norm() <= within * first.norm()


def cramp(learner, tokens):
    """A pass of more tokens than that asks PyTorch for more memory than can be addressed."""

    def allocate(_module, inputs):
        if inputs[0].numel() > tokens:
            torch.empty(2**60, dtype=torch.uint8)

    learner.model.get_input_embeddings().register_forward_pre_hook(allocate)
