"""Where a Whisper's published files are: a folder of the user's, Hugging Face's cache, or its hub."""

import os

from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

from wordfuse.errors import InputError

FILES = "config.json", "model.safetensors"  # the other format of weights is a pickle


def whisper_folder(model: str) -> str:
    if os.path.isdir(model):
        return model
    # Asking the hub about files that are here already would keep a machine without a network waiting.
    try:
        cached = [path for name in FILES if isinstance(path := try_to_load_from_cache(model, name), str)]
        if len(cached) < len(FILES):
            get_hf_file_metadata(hf_hub_url(model, FILES[0]))  # fails at once, where a download would retry for long
            cached = [hf_hub_download(model, name) for name in FILES]
    except Exception as error:  # the errors of the hub's HTTP client share no base class with its own
        raise unloadable(model, error) from error
    return os.path.dirname(cached[-1])


def unloadable(model: str, error: Exception) -> InputError:
    return InputError(
        f"Whisper could not be loaded from {model}: {str(error).partition(os.linesep)[0]}\nGet its "
        f"{' and '.join(FILES)} from huggingface.co, and name their folder with: --set whisper.model=DIR\n"
        "Or go on without a pretrained model: --systems audio_robust"
    )
