import re
import subprocess
import textwrap
from pathlib import Path

import pytest

from sweep.config import registry
from sweep.config.secrets import refuse_literals
from sweep.config.source import Source
from sweep.masking import Mask
from tests.sweep.planted import among, lines_with, made_up

ROOT = Path(__file__).parents[2]
HEX, SHORT = made_up()["W&B"], made_up()["URL"]


def plain(text):
    return re.sub(r"<secret-\w+>", "<secret>", text)


@pytest.mark.parametrize("seed", range(20))
def test_ten_kinds_are_hidden_and_the_code_around_them_stays(seed):
    made = made_up(seed)
    for kind, line in lines_with(made).items():
        assert among(made, line.encode()) == {kind}
        assert plain(Mask()(line)) == line.replace(made[kind], "<secret>")


@pytest.mark.parametrize(
    "form",
    [
        *("wandb.login(key='{0}')", "Using token {0}.", "https://a.invalid/b?sig={0}&c=1"),
        *('add_argument("--api-key", type=str, default="{0}")', 'environ.get("MY_KEY", "{0}")'),
        *("env HF_TOKEN={1} python a.py", "--password {1} --lr 1", "db_password: {1}  # prod"),
        *("Namespace(api_key='{1}', lr=1)", 'api_key: str = "{1}"', "redis://:{1}@host"),
        *('getenv("DB_PASSWORD", "{1}")', 'add("--db-password", help="x", default="{1}")'),
        *("${{PGPASSWORD:-{1}}}", "wandb login {0}", 'KEY = (\n    "{0}"\n)', "https://{0}@host"),
        *('api_key: str = Field(default="{1}")', "DB_PASS={1}", "HF_TOKEN_2={1}"),
    ],
)
def test_a_name_tells_a_secret_that_has_no_format(form):
    assert plain(Mask()(form.format(HEX, SHORT))) == form.format("<secret>", "<secret>")


@pytest.mark.parametrize(
    "text",
    [
        *("max_tokens: 100000000", "pad_token: <|endoftext|>", 'PAD_TOKEN = "endoftext"'),
        *(f"commit: {HEX}", f"revision={HEX}", f"cache_key: {HEX}", f'"key": "{HEX[:16]}"'),
        *("key: model.layers.12.self_attn.q_proj", "sort_key: val_top1_accuracy_2024"),
        *("login(api_key=args.api_key)", 'api_key = os.environ["API_KEY"]', "password: null"),
        *("--api-key $API_KEY", "https://me:${PW}@host", "private_key: ~/.ssh/id_rsa"),
        *('{"_password": 101234}', "Invalid password: please retry", "if password == other:"),
        *(
            "model_key: laion/CLIP-ViT-B-32-laion2B-s34B-b79K",
            "run_key: sgd_lr1e-3_bs256_wd1e-4_s1",
        ),
        *("s3_key: runs/run_20240101T120000/ep10_v2b3.pt", "env PAD_TOKEN=padding python a.py"),
        *("docker://pytorch:2.1@sha256:0a", "--api-key ollama", '["password", "username"]'),
    ],
)
def test_ordinary_text_is_no_secret(text):
    assert Mask()(text) == text


def test_a_secret_variable_s_value_is_hidden_anywhere_unless_it_is_a_common_word():
    names, values = ("MY_TOKEN", "DB_PASSWORD", "PIN", "A"), (f"{SHORT}/", "postgres", "4711", HEX)
    variables = dict(zip(names, values, strict=True))
    mask = Mask({"secrets": "PIN"}, environment=variables)
    assert plain(mask(f"({SHORT}/) postgres 4711 {HEX}")) == f"(<secret>) postgres <secret> {HEX}"
    assert Mask(environment={"METRIC_KEY": "eval_accuracy"})("eval_accuracy") == "eval_accuracy"
    assert SHORT not in mask(f"?a={SHORT}%2F")


def test_unequal_secrets_stay_unequal_and_bytes_stay_as_they_are():
    hidden = Mask()({"password": [SHORT, HEX, SHORT], "n": 1})
    other = Mask()({"password": [HEX, SHORT]})["password"]
    assert hidden == {"password": [other[1], other[0], other[1]], "n": 1}
    assert len({*other, HEX, SHORT}) == 4
    token = made_up()["Hugging Face"].encode()
    content = Mask().content(b"\xff\xfe\x1b[3m%s.\r\n" % token)
    assert re.fullmatch(rb"\xff\xfe\x1b\[3m<secret-\w+>\.\r\n", content)


def test_a_long_secret_is_hidden_when_it_is_broken_over_lines():
    key = made_up()["OpenAI"]
    shown = Mask(known=[key])(textwrap.fill(f"with {key}", 80))
    assert not any(key[at : at + 40] in shown for at in range(len(key) - 40))


def test_no_file_of_this_repository_and_no_bundled_sweep_is_taken_for_a_secret():
    line = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(line, cwd=ROOT, text=True).split("\0")
    texts = {n: (ROOT / n).read_text(errors="replace") for n in names if (ROOT / n).is_file()}
    assert len(texts) > 500
    mask = Mask(environment={})
    assert {name: found for name, text in texts.items() if (found := mask.found(text))} == {}
    for name in registry.bundled_sweeps():
        refuse_literals(Source.find(name))
