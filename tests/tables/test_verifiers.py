"""The runner's format `table`, played in the test's own process."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandboxes.runner.faults import Refusal, VerifierFault, fault
from sandboxes.runner.formats.table import Package, verifiers
from sandboxes.runner.formats.table.rules import Rules

CITIES = ["Rome", "Paris", "Oslo"]


def start(task, **rules):
    options = {"prompt": ["q"], "answer": "a"} | rules
    return Package("", options).start("table", task, {}, None)


def say(session, text):
    (message,) = session.step({"text": text, "calls": []})
    return message


def call(session, *inputs, tool="submit"):
    return session.step({"text": None, "calls": [{"tool": tool, "input": i} for i in inputs]})


# The rules, the answer, replies that earn 1, and replies that earn 0.
# fmt: off
CASES = [
    (
        {"kind": "exact"},
        "New York",
        [" new  york\n", "New York.", "**New York**", "Hm.\nAnswer: New York", "\\boxed{New York}",
         "<think>The answer is Rome</think>New York", "The answer is New York.",
         "**Answer:** New York", "<answer>\nNew York\n</answer>", "Answer:\nNew York"],
        ["", "York", "New York or Rome", "Rome\nNew York", "Answer: Rome\nAnswer: New York",
         "\\boxed{Rome} \\boxed{New York}", "Not New York"],
    ),
    (
        {"kind": "exact"},
        "Paris.",
        ["Paris", "**Answer: Paris**", "**The answer is Paris.**", "#### Why\nHm.\nAnswer: Paris",
         "The city that is not Rome is \\boxed{Paris}", "\\boxed{Paris}\nThis answer is certain.",
         "I do not think the answer is Rome.\n\\boxed{\\textbf{Paris}}"],
        ["I don't think the answer is Paris", "\\boxed{Paris} or Rome", "It is not \\boxed{Paris}",
         "\\boxed{Paris}\nFinal answer: Rome", "<think>maybe the answer is Paris"],
    ),
    ({"kind": "exact", "choices": ["options"]}, "Paris", ["Paris", "B", "B. Paris"], ["A", "Rome"]),
    ({"kind": "exact"}, "3*400 = 1200\n#### 1,200", ["1200", "#### 1,200"], ["400", "3"]),
    ({"kind": "exact"}, "So it is $\\boxed{x+1}$.", ["x+1", "\\boxed{x+1}"], ["x"]),
    ({"kind": "exact"}, "서울", ["정답: 서울"], ["정답: 부산"]),
    ({"kind": "choice"}, "B", ["The correct option is B"], ["The correct option is A"]),
    ({"kind": "exact"}, "007", ["007"], ["7", "007.0"]),
    ({"kind": "exact"}, "café", ["cafe\N{COMBINING ACUTE ACCENT}", "CAFÉ"], ["cafe"]),
    ({"kind": "exact", "case_sensitive": True}, "Co", ["Co"], ["CO"]),
    ({"kind": "exact", "answer_form": "any"}, ["UK", "Britain"], ["uk", "Britain"], ["UK Britain"]),
    (
        {"kind": "numeric"},
        "1,250",
        ["1250", "1,250.00", "$1,250", "1.25e3", "2500/2", "+1250", "It is 1250 km/h.", "x = 1250",
         "25 * 50, so\n#### 1250", "\\boxed{1{,}250}", "\uff11250", "The answer is 1250."],
        ["1251", "-1250", "1250 or 1251", "1249, 1250", "1250 1250", "1250.0000000000001", "1250k",
         "not 1250", "1250 million", "1250^2", "1250!!", "1250½", "nan", "inf", "1e999999999",
         "1250/0", "1.250", "12,50", "9" * 5000, "sqrt(1250)", "1250 or so", "- 1250"],
    ),
    (
        {"kind": "numeric"},
        "12",
        ["\\boxed{12 \\text{ km}}", "\\boxed{12^\\circ}", "12 cm²", "12 m^2", "12 (dollars)",
         "\\boxed{\\mathbf{12}}", "She has 12 left.", "\\boxed{12\\,\\text{kg}}"],
        ["It cannot be 12", "12 is wrong", "twice 12", "12 millions", "12 thousandths", "12²",
         "12, maybe thirteen", "\\boxed{12\\text{ or 13}}", "12 (13)", "ln(12)", "12 x^2"],
    ),
    ({"kind": "numeric"}, "0.30000000000000004", ["0.3", ".3", "\\frac{3}{10}"], ["0.301"]),
    ({"kind": "numeric"}, "Twice 9 is 18.\n#### 18", ["18"], ["9"]),
    ({"kind": "numeric"}, "-5", ["\N{MINUS SIGN}5", "-$5", "$-5$"], ["5"]),
    ({"kind": "numeric"}, "9007199254740993", ["9007199254740993"], ["9007199254740992"]),
    ({"kind": "numeric", "tolerance": 0.01}, "3.14", ["3.15", "3.1416"], ["3.151"]),
    ({"kind": "numeric", "decimal": ","}, "1.234,5", ["1234.5", "1234,5"], ["1.2345"]),
    (
        {"kind": "choice", "choices": ["options"]},
        "B",
        ["B", "b", "(B)", "B.", "B) Paris", "paris", "Option B", "**B.** Paris", "Answer: B",
         "The answer is (B).", "\\boxed{\\text{B}}"],
        ["A", "Rome", "B or C", "A, B", "AB", "B. Rome", "B. Paris C. Oslo", "Paris, Oslo", "D",
         "A\nB\nC", "B) or C)", "\\boxed{A}\\boxed{B}", "1", "2"],
    ),
    ({"kind": "choice", "choices": ["options"], "answer_form": "from-0"}, "1", ["B"], ["A", "1"]),
    ({"kind": "choice"}, "B", ["B", "(b)", "B. Paris"], ["A", "B or C", "B. C.", "B) x C) y"]),
    ({"kind": "choice"}, "C", ["C"], ["C. \\boxed{B}", "C. <answer>B</answer>"]),
    ({"kind": "regex"}, "gr[ae]y|slate", ["Grey", "Answer: slate"], ["greyish", "red\ngrey", ""]),
    (
        {"kind": "math"},
        "\\frac{1}{2}",
        ["1/2", "0.5", "$\\dfrac{2}{4}$", "So we get \\boxed{\\frac12}.", "It is $\\frac{1}{2}$.",
         "x = 1/2", "The answer is 1/2."],
        ["2", "1/2 or 1/3", "1/3, 1/2", "\\boxed{1/3} \\boxed{1/2}", "$1/3$ or $1/2$", "}{", "\\",
         "I have no idea at all", "3 = 1/2", "\\begin{pmatrix}1\\\\2\\end{pmatrix}", "x > 1/2",
         "1/3\n1/2", "1/3; 1/2", "(1/2, 1)", "1/0", "nan", "\\pm 1/2", "3} \\boxed{1/2", "💥"],
    ),
    (
        {"kind": "math"},
        "5",
        ["**Answer: 5**", "\\boxed{5\\text{ cm}}", "5\\,"],
        ["\\boxed{5 \\text{ or 6 or 7}}", "5\\text{, or maybe six}", "5\\text{ million}", "2\\,3",
         "3\\quad 2"],
    ),
    ({"kind": "math"}, "1000", ["1\\,000", "1,\\!000", "10^3"], ["1\\,00"]),
    ({"kind": "math"}, "0.0000001", ["10^{-7}"], ["0.0000004", "0"]),
    ({"kind": "math"}, "6.6\\times10^{-34}", ["66\\cdot10^{-35}"], ["1.0\\times10^{-20}"]),
    ({"kind": "math"}, "10^{-20}", ["x = 0.1^{20}"], ["10^{-25}", "x = 10^{-25}"]),
    ({"kind": "math"}, "0", ["0.0", "\\sin(\\pi)", "\\sin(1)^2+\\cos(1)^2-1"], ["10^{-30}"]),
    ({"kind": "math"}, "(x+1)^2", ["x**2 + 2*x + 1", "x^2+2x+1"], ["x^2+1", "(y+1)^2"]),
    ({"kind": "math"}, "Halve it: \\boxed{\\sqrt{2}\\pi}", ["sqrt(2)*pi"], ["2\\pi"]),
    ({"kind": "math"}, "12", ["12.0", "\\boxed{12}"], ["1 2", "5 7", "11 12", "11 or 12"]),
]
# fmt: on


@pytest.mark.parametrize(("rules", "answer", "right", "wrong"), CASES)
def test_what_each_verifier_accepts(rules, answer, right, wrong):
    session = start({"q": "?", "a": answer, "options": CITIES}, **rules)
    rewards = {text: say(session, text)["reward"] for text in right + wrong}
    assert rewards == dict.fromkeys(right, 1) | dict.fromkeys(wrong, 0)


@given(st.sampled_from(["exact", "numeric", "choice", "regex"]), st.text("0.,/e-\\{}$*(ab) \n²"))
def test_nonsense_is_wrong_and_never_a_fault(kind, text):
    assert say(start({"q": "?", "a": "7"}, kind=kind), text)["reward"] == 0


def test_context_and_options_reach_the_prompt():
    task = {"passage": "Read this.", "q": "Which?", "a": "B", "options": ["A) Rome", "B) Paris"]}
    (message,) = start(task, prompt=["passage", "q"], choices=["options"]).prompt("messages")
    assert message["blocks"][0]["text"] == "Read this.\n\nWhich?\n\nA. Rome\nB. Paris"


def test_options_in_the_prompt_itself_may_be_named_by_their_text():
    session = start({"q": "Which?\n(A) Rome\n(B) Paris", "a": "B"}, kind="choice")
    assert [say(session, text)["reward"] for text in ("Paris", "Rome")] == [1, 0]


def test_only_the_first_of_several_submissions_is_judged():
    first, second = call(start({"q": "?", "a": "secret"}), {"answer": "x"}, {"answer": "secret"})
    assert (first["reward"], first["finished"], second["error"]) == (0, True, "episode_finished")
    assert "secret" not in str([first, second])


def test_a_bad_call_is_the_players_mistake_and_the_episode_goes_on():
    session = start({"q": "?", "a": "7"})
    assert call(session, {}, tool="guess")[0]["error"] == "not_found"
    bad, good = call(session, {"answer": ["7", "8"]}, {"answer": 7})
    assert (bad["error"], good["reward"]) == ("input_validation", 1)


def test_a_custom_task_needs_a_prompt_and_has_no_reward_without_an_answer():
    message = say(start({"q": "Made up"}), "")
    assert (message["reward"], message["finished"]) == (None, True)
    for task in ({"a": "7"}, {"q": " "}, {"q": {"text": "?"}}, {"q": "?", "a": "seven"}):
        with pytest.raises(Refusal):
            start(task, kind="numeric")


@pytest.mark.parametrize(
    ("kind", "answer", "reply"), [("regex", "(a+)+b", "a" * 60), ("math", "5", "9^{9^{9^9}} + x")]
)
def test_a_verifier_out_of_time_is_a_fault_that_does_not_quote_the_answer(kind, answer, reply):
    with pytest.raises(VerifierFault) as raised:
        say(start({"q": "?", "a": answer}, kind=kind, seconds=0.2), reply)
    detail = f"The {kind} verifier had no verdict after 0.2 seconds."
    expected = {"source": "verifier", "kind": "timeout", "detail": detail}
    assert fault(raised.value, "exception") == expected


def test_a_verifier_that_raises_is_a_fault_that_does_not_quote_it():
    with pytest.raises(VerifierFault, match=r"^The exact verifier raised ValueError\.$"):
        verifiers.judge([int], "secret", Rules(["q"], "a"))
