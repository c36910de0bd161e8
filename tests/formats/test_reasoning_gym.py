from tests.formats.conformance import PACKAGES, Conformance


class TestReasoningGym(Conformance):
    format, package, peer = "reasoning-gym", PACKAGES / "doubling", "on_reasoning_gym.py"
    prompt, secret = "What is twice 985440/7?", "1970880"
    right = ["Not <answer>1</answer> but <answer>\n1970880/7 </answer>"]
    wrong = ["<answer>2</answer>"]
    crash = ["<answer>1/0</answer>"]
