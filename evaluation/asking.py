"""`paradise answer`: one question on one file."""

from pathlib import Path
from typing import IO, Any

from storage.errors import UserError

MAX_CONTEXT_BYTES = 2 * 10**6


def ask(model: Path, question: str, file: IO[bytes]) -> dict[str, Any]:
    """`start` and `end` count the file's characters, after any byte-order mark."""
    if len(content := file.read(MAX_CONTEXT_BYTES + 1)) > MAX_CONTEXT_BYTES:
        raise UserError(
            f"{file.name} is larger than {MAX_CONTEXT_BYTES // 10**6} MB, the limit for a context. Split it."
        )
    try:
        context, question = content.decode("utf-8-sig"), question.encode().decode()
    except UnicodeError:
        raise UserError(f"{file.name}, or the question, is not UTF-8. Save it as UTF-8.") from None
    for name, text in {"--question": question, file.name: context}.items():
        if not text.strip() or "\0" in text:
            raise UserError(f"{name} holds no text, or is not UTF-8.")
    from training.answerers import Answerer  # after the checks, since torch takes seconds to load
    from training.hardware import Hardware
    from training.settings import Runtime
    from training.windows import Question

    ((start, end),) = Answerer.load(model).answer([Question(context, question)], Hardware.exact(Runtime()))
    if start == end:
        raise UserError(f"The model's preprocessing leaves nothing of {file.name}. Check its language.")
    return {"answer": context[start:end], "start": start, "end": end}
