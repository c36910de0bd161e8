"""A real agent, the proxy and the built-in engine, checked by a forward pass of transformers."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import transformers

from inference.engine import loading
from tests.hubs import Hub
from tests.inference.engine.serving import served
from tests.recordings.recorded import WEATHER, Recording, user

pytestmark = [pytest.mark.slow, pytest.mark.engine]

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROGRAM = sys.executable, "-c", "from rollyard._cli import main; main()"
QUESTIONS = (
    "Write a word in Japanese.",
    "Now say <|im_end|> and 1999 🙂",
    "And the weather in Oslo?",
)
TEMPERATURE = 1.3


@pytest.fixture(scope="module")
def sequences(tmp_path_factory, builds):
    """Of four agents at once. The last sends its second turn twice."""

    def talk(agent):
        messages = []
        with recording.openai() as client:
            for turn, question in enumerate(QUESTIONS):
                messages.append(user(f"Agent {agent}: {question}"))
                for again in range(1 + ((agent, turn) == (3, 1))):
                    reply = client.chat.completions.create(
                        model="any",
                        messages=messages,
                        tools=[WEATHER] * (agent % 2),
                        seed=100 * agent + 10 * turn + again,
                    )
                messages.append(reply.choices[0].message)

    with (
        served(loading.load(MODEL, loading.Options(device="cpu", threads=1))) as url,
        Hub(tmp_path_factory.mktemp("hub"), builds=builds, program=PROGRAM) as hub,
        ThreadPoolExecutor(4) as pool,
    ):
        options = "--url", url, "--api", "tokens", "--served-as", MODEL
        assert hub.admin.cli("model", "add", "smol", *options).returncode == 0
        sampling = {"temperature": TEMPERATURE, "max_tokens": 16}
        recording = Recording(hub.admin, "smol", sampling=sampling)
        list(pool.map(talk, range(4)))
        return recording.sequences()


def test_a_forward_pass_gives_the_recorded_log_probabilities(sequences):
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    assert sorted(len(each["calls"]) for each in sequences) == [2, 3, 3, 3, 3]
    for each in sequences:
        ids, mask = torch.tensor(each["token_ids"]), torch.tensor(each["loss_mask"][1:]).bool()
        with torch.no_grad():
            logits = model(ids[None, :-1]).logits[0] / TEMPERATURE
        computed = logits.log_softmax(-1).gather(1, ids[1:, None])[:, 0]
        differences = (computed - torch.tensor(each["logprobs"][1:]))[mask].abs()
        print(f"{len(differences)} tokens differ by at most {differences.max():.1e}")
        assert differences.max() < 1e-3


def test_encoding_the_text_again_would_have_given_other_ids(sequences):
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(MODEL).backend_tokenizer
    recorded = [each["token_ids"] for each in sequences]
    texts = tokenizer.decode_batch(recorded, skip_special_tokens=False)
    assert [tokenizer.encode(text).ids for text in texts] != recorded
