"""Made-up secrets, built at run time so that no file of this repository holds one."""

import base64
import random
import string
import textwrap

_MIXED = string.ascii_letters + string.digits


def made_up(seed=0):
    choices = random.Random(seed).choices

    def some(count, letters=_MIXED):
        return "".join(choices(letters, k=count))

    body = textwrap.fill(base64.b64encode(bytes(choices(range(256), k=600))).decode(), 64)
    fence = "-----{} RSA PRIVATE" + " KEY-----"
    return {
        "Hugging Face": "hf_" + some(34, string.ascii_letters),
        "W&B": some(40, "0123456789abcdef"),
        "OpenAI": f"sk-proj-{some(74)}T3BlbkFJ{some(74)}",
        "GitHub": "ghp_" + some(36),
        "AWS": f"{some(13)}/{some(7)}+{some(18)}",
        "Slack": f"xoxb-{some(12, string.digits)}-{some(12, string.digits)}-{some(24)}",
        "URL": some(11),
        "password": some(9) + "!",
        "bearer": some(30),
        "private key": f"{fence.format('BEGIN')}\n{body}\n{fence.format('END')}",
        "plain": some(10, string.ascii_lowercase),
    }


def lines_with(made):
    """Each as Python code would have it."""
    return {
        "Hugging Face": f'login("{made["Hugging Face"]}")',
        "W&B": f'os.environ["WANDB_API_KEY"] = "{made["W&B"]}"',
        "OpenAI": f'connect("{made["OpenAI"]}")',
        "GitHub": f'clone("https://{made["GitHub"]}@git.invalid/a")',
        "AWS": f'connect(aws_secret_access_key="{made["AWS"]}")',
        "Slack": f'notify("{made["Slack"]}")',
        "URL": f'connect("postgresql+psycopg2://me:{made["URL"]}@db.invalid/runs")',
        "password": f'connect({{"password": "{made["password"]}"}})',
        "bearer": f'connect({{"Authorization": "Bearer {made["bearer"]}"}})',
        "private key": f'connect("""{made["private key"]}""")',
    }


def among(made, content):
    """The kinds that `content` holds, if only in part."""
    parts = {kind: value.split("\n")[value.count("\n") // 2][-16:] for kind, value in made.items()}
    return {kind for kind, part in parts.items() if part.encode() in content}


def holders(made, *folders):
    files = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
    assert files
    return {str(file): kinds for file in files if (kinds := among(made, file.read_bytes()))}
