"""Hugging Face models, by name or folder. A model that has been downloaded needs no network."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from logging import ERROR
from pathlib import Path
from typing import Any

from sweep.study import InputError, checksum

_CONFIG = "config.json"
_INSTALL = "Run `pip install transformers sentencepiece sacremoses`."


def fingerprint(name: str) -> str:
    """Changes when the model does: a folder's checksum, or a name with its commit."""
    if folder := _as_folder(name):
        files = [checksum(file) for file in sorted(folder.iterdir()) if file.is_file()]
        return hashlib.sha256(bytes.fromhex("".join(files))).hexdigest()
    return f"{name}@{_commit(name)}"


def load_pretrained(name: str, fill_mask: bool = False) -> tuple[Any, Any]:
    """The tokenizer and the model, in float32 and evaluation mode. No model's own code is run."""
    folder = _as_folder(name)
    where = {} if folder else {"revision": _commit(name)}
    _require("transformers")
    import transformers

    kind: Any = transformers.AutoModelForMaskedLM if fill_mask else transformers.AutoModel

    def load(offline: bool) -> tuple[Any, Any, dict[str, Any]]:
        options = {"local_files_only": offline, "trust_remote_code": False, **where}
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder or name, **options)
        if len(tokenizer) <= len(tokenizer.all_special_ids):  # what transformers makes of no files
            raise OSError("it has no tokenizer")
        model, loading = kind.from_pretrained(
            folder or name, dtype="float32", output_loading_info=True, **options
        )
        return tokenizer, model, loading

    with _quiet():
        try:
            found = None
            with suppress(Exception):
                found = load(offline=True)
            tokenizer, model, loading = found or load(offline=bool(folder))
        except ImportError as error:
            raise InputError(f"{name}: {first_sentence(error)}. {_INSTALL}") from None
        except Exception as error:  # each file format has errors of its own
            raise InputError(
                f"{name} does not load: {first_sentence(error)}. Check its files, or name another "
                f"{'fill-mask model' if fill_mask else 'encoder'}."
            ) from None
    # transformers fills the gaps with random numbers. Neither pooling uses the pooler.
    if missing := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
        wanted = "a fill-mask model" if fill_mask else "a pretrained encoder"
        raise InputError(f"{name} has no weights for `{missing[0]}`. Name {wanted}.")
    return tokenizer, model.eval()


@contextmanager
def trial_run(name: str) -> Iterator[None]:
    """Around a first pass on a few words, so that a model's fault is not blamed on a sentence."""
    try:
        yield
    except Exception as error:  # each architecture fails in its own way
        raise InputError(
            f"{name} loads, but its forward pass fails even on a few words "
            f"({type(error).__name__}: {first_sentence(error)}). Name another model, or install a "
            "version of transformers that can run this one."
        ) from None


def _as_folder(name: str) -> Path | None:
    with suppress(OSError, RuntimeError):  # a name too long for a path, or `~nobody`
        folder = Path(name).expanduser().absolute()
        if (folder / _CONFIG).is_file():
            return folder
        if folder.exists() or name.startswith(("/", ".", "~")):
            raise InputError(
                f"{name} is not a folder with a {_CONFIG}. Give the folder that a model's and its "
                "tokenizer's `save_pretrained` wrote, or a model's name on Hugging Face."
            )
    return None


def _commit(name: str) -> str:
    """That of the copy in Hugging Face's cache, or else the latest."""
    _require("huggingface_hub")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, _CONFIG)
        config = cached if isinstance(cached, str) else hf_hub_download(name, _CONFIG)
    except Exception as error:  # the hub's own, its HTTP client's, or the file system's
        answer = getattr(error.__cause__ or error, "response", None)
        cause = first_sentence(error) if answer is None else f"HTTP {answer.status_code}"
        raise InputError(
            f"the model `{name}` is not on this machine, and Hugging Face did not supply it "
            f"({cause}). Check the name and the network, or give a folder that holds the model."
        ) from None
    return Path(config).parent.name


def _require(package: str) -> None:
    if not find_spec(package):
        raise InputError(f"Pretrained models need transformers, which is missing. {_INSTALL}")


def first_sentence(error: Exception) -> str:
    return " ".join(str(error).split()).split(". ")[0].rstrip(".") or type(error).__name__


@contextmanager
def _quiet() -> Iterator[None]:
    """transformers lists the weights that an encoder leaves unused, which is no news here."""
    from transformers.utils import logging

    level = logging.get_verbosity()
    logging.set_verbosity(ERROR)
    hook = logging.set_tqdm_hook(
        lambda bar, args, options: bar(*args, **options | {"disable": True})
    )
    try:
        yield
    finally:
        logging.set_verbosity(level)
        logging.set_tqdm_hook(hook)
