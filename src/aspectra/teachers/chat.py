"""A language model behind the OpenAI-compatible chat API, asked for replies of a given shape."""

import hashlib
import ipaddress
import json
import os
import re
import threading
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import openai
from pydantic import BaseModel, ConfigDict, ValidationError

from aspectra.errors import AspectraError

KEY_VARIABLE = "ASPECTRA_LLM_KEY"
# The client itself retries time-outs, lost connections, 408, 409, 429 and 5xx, and obeys Retry-After.
RETRIES, TIMEOUT = 4, 600.0
# Its retries span seconds, but rate limits count by the minute, and loading a model takes about as long.
PAUSES = (20.0, 60.0, 60.0)
_BUSY = (429, 503, 529)
# The client adds an organisation, a project and headers from OPENAI_* variables, meant for another service.
_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent")
# Room for a reasoning model to think, and an end to a small one that never stops.
_MAX_TOKENS = 8192


class Reply(BaseModel):
    """The base of every reply's shape. Strict structured output also needs every field to be required."""

    model_config = ConfigDict(extra="forbid")


class BadReply(AspectraError):
    """One question got no usable answer. Others still may."""


R = TypeVar("R", bound=Reply)


def as_data(value: Any) -> str:
    """JSON for a prompt. Text can't close its quotes, nor spell a chat template's <|control|> tokens."""
    return json.dumps(value, ensure_ascii=False).replace("<", "\\u003c")


class Chat:
    """Safe to share between threads. Replies are kept in the file `journal`, and never asked for again.

    `usage` counts "requests", "input_tokens" and "output_tokens" that were paid for, and replies "reused".
    """

    def __init__(self, llm: str | None, llm_model: str | None, journal: Path | None = None) -> None:
        self.address = _address(llm)
        if not isinstance(llm_model, str) or not llm_model.strip():
            raise AspectraError("Name the model with `llm_model`, as the server calls it.")
        self.model = llm_model.strip()
        self.usage: Counter[str] = Counter()
        self._key = key_for(self.address)
        self._journal, self._replies = journal, _read_journal(journal)
        self._lock = threading.Lock()
        self._refused: set[str] = set()
        self._resume_at = 0.0
        http = openai.DefaultHttpxClient(
            # A redirect, or a proxy in front of this machine, would take text where the user didn't send it.
            follow_redirects=False,
            trust_env=not _is_local(self.address),
            event_hooks={"request": [self._sign], "response": [_spare_retries]},
        )
        self._client = openai.OpenAI(
            base_url=self.address,
            api_key="set by _sign",
            max_retries=RETRIES,
            timeout=openai.Timeout(TIMEOUT, connect=10),
            http_client=http,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._client.close()

    def ask(self, system: str, turns: Sequence[str], shape: type[R]) -> R:
        """The reply to `turns`, which are the user's and the model's by turns, and end with the user's.

        Raises `BadReply` if only this question failed, and `AspectraError` if others would fail too.
        """
        key = self._journal_key(system, turns)
        with self._lock:
            known = self._replies.get(key)
            self.usage["reused"] += known is not None
        if known is not None:
            return self._parse(known, shape)
        content = self._content(self._complete(messages(system, turns), shape.model_json_schema()))
        reply = self._parse(content, shape)
        with self._lock:
            self._replies[key] = content
            if self._journal:
                with self._journal.open("a", encoding="ascii") as file:
                    # The line break comes first, to end a line that a kill has cut short.
                    file.write(f"\n{json.dumps([key, content])}")
        return reply

    def knows(self, system: str, turns: Sequence[str]) -> bool:
        """Whether asking would cost nothing."""
        return self._journal_key(system, turns) in self._replies

    def _journal_key(self, system: str, turns: Sequence[str]) -> str:
        return hashlib.sha256(json.dumps([self.model, system, *turns]).encode()).hexdigest()[:32]

    def _sign(self, request: Any) -> None:
        for name in set(request.headers).difference(_HEADERS):
            if not name.startswith("x-stainless-"):  # the client reads these back
                del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    def _complete(self, said: Any, schema: dict[str, Any]) -> str:
        """The body of the server's answer."""
        pauses = iter(PAUSES)
        while True:
            time.sleep(max(0, self._resume_at - time.monotonic()))
            options = self._options(schema)
            try:
                completions = self._client.chat.completions.with_raw_response
                return completions.create(model=self.model, messages=said, **options).text
            except openai.APIStatusError as error:
                if refused := _refused_option(error, options):
                    self._refused.add(refused)
                elif _is_busy(error.response) and (pause := next(pauses, None)) is not None:
                    self._resume_at = time.monotonic() + pause
                else:
                    raise self._explained(error) from None
            except openai.APIConnectionError as error:
                cause = self._quoted(str(error.__cause__ or error))
                raise AspectraError(
                    f"{self.address} does not answer ({cause}). Check `llm`, and that the server is running."
                ) from None

    def _options(self, schema: dict[str, Any]) -> dict[str, Any]:
        """What helps, less what this server has refused. Replies are validated either way."""
        strict = {"name": "reply", "strict": True, "schema": schema}
        options: dict[str, Any] = {"temperature": 0, "max_tokens": _MAX_TOKENS}
        if "json_schema" not in self._refused:
            options["response_format"] = {"type": "json_schema", "json_schema": strict}
        elif "json_object" not in self._refused:
            options["response_format"] = {"type": "json_object"}
        return {name: value for name, value in options.items() if name not in self._refused}

    def _explained(self, error: openai.APIStatusError) -> AspectraError:
        status = error.status_code
        if status in (401, 403):
            # Services quote part of the key in this message, so it is left out.
            cause = "refuses the key" if self._key else "needs a key"
            return AspectraError(
                f"{self.address} {cause} (HTTP {status}). Put one that may use {self.model!r} in the "
                f"environment variable {KEY_VARIABLE}."
            )
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        answer = f"{self.address} answered HTTP {status} ({self._quoted(str(said or 'no reason given'))})"
        if status < 400:
            return AspectraError(f"{answer}. Redirects are not followed: give `llm` the final address.")
        if status in (404, 405):
            return AspectraError(f"{answer}. Check `llm_model`, and `llm`, which usually ends in /v1.")
        if status == 402 or _is_spent(error.response):
            return AspectraError(f"{answer}. The account is out of credit.")
        if status in _BUSY:
            return AspectraError(f"{answer}, and is still busy. Try later, or with fewer requests at a time.")
        return BadReply(answer)

    def _content(self, body: str) -> str:
        try:
            completion = json.loads(body)
            choice, usage = completion["choices"][0], completion.get("usage") or {}
            content, refusal = choice["message"].get("content"), choice["message"].get("refusal")
            read, written = (int(usage.get(key) or 0) for key in ("prompt_tokens", "completion_tokens"))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise BadReply(f"{self.address} sent no chat completion ({self._quoted(body)})") from None
        with self._lock:
            self.usage.update(requests=1, input_tokens=read, output_tokens=written)
        if choice.get("finish_reason") == "length":
            raise BadReply("the reply was cut off at the model's limit of tokens")
        if not content or not isinstance(content, str):
            cause = refusal or choice.get("finish_reason")
            raise BadReply(f"the model gave no answer ({self._quoted(str(cause))})")
        # Without structured output, models think aloud first, and put their JSON in a code block.
        answer = self._without_key(content).rpartition("</think>")[2]
        return answer[answer.find("{") : answer.rfind("}") + 1] or answer

    def _parse(self, content: str, shape: type[R]) -> R:
        try:
            return shape.model_validate_json(content)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = ": ".join([*map(str, fault["loc"]), fault["msg"]])
            raise BadReply(f"the reply is not what was asked for ({self._quoted(cause)})") from None

    def _without_key(self, text: str) -> str:
        # Local servers take any word as a key, and a word as short as "none" is no secret.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    def _quoted(self, text: str) -> str:
        return " ".join(self._without_key(text).split())[:300].rstrip(".")


def messages(system: str, turns: Sequence[str]) -> list[dict[str, str]]:
    roles = ["system", *("assistant" if number % 2 else "user" for number in range(len(turns)))]
    # Half an emoji, left by a tool that cut the text short, can't be sent.
    contents = (text.encode(errors="replace").decode() for text in (system, *turns))
    return [{"role": role, "content": content} for role, content in zip(roles, contents, strict=True)]


def _address(llm: str | None) -> str:
    """Never empty: the client would fall back on an address of its own."""
    try:
        parts = urlsplit(llm.strip() if isinstance(llm, str) else "")
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not re.fullmatch(r"[!-~]+", parts.geturl()):
        raise AspectraError("Give `llm` the server's address, such as http://localhost:11434/v1 for Ollama.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise AspectraError(
            f"Give `llm` an address with no password or query. A key goes in the variable {KEY_VARIABLE}."
        )
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


def _is_local(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback or ipaddress.ip_address(host).is_unspecified
    except ValueError:
        return f".{host}".endswith(".localhost")


def key_for(address: str) -> str:
    """Many people have OPENAI_API_KEY set for other programs, so it goes to no other company's server."""
    parts = urlsplit(address)
    theirs = parts.scheme == "https" and f"{parts.hostname}".endswith(".openai.com")
    name = (
        "OPENAI_API_KEY"
        if KEY_VARIABLE not in os.environ and (theirs or _is_local(address))
        else KEY_VARIABLE
    )
    key = os.environ.get(name, "").strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise AspectraError(f"{name} holds spaces or characters that no key has. Copy the key again.")
    return key


def _read_journal(path: Path | None) -> dict[str, str]:
    replies = {}
    for line in path.read_bytes().splitlines() if path and path.exists() else ():
        try:
            key, content = json.loads(line)
            replies[key] = str(content)
        except (ValueError, TypeError):
            continue  # cut short by a kill, so it is asked again
    return replies


def _refused_option(error: openai.APIStatusError, options: dict[str, Any]) -> str | None:
    """Servers differ in the options that they take, and name the one that they don't."""
    if error.status_code not in (400, 422, 500, 501):
        return None
    said = str(error.body).lower()
    if "response_format" in options and re.search("response.format|json.schema|json.object", said):
        return options["response_format"]["type"]
    return next((name for name in ("temperature", "max_tokens") if name in options and name in said), None)


def _is_spent(response: Any) -> bool:
    return response.status_code == 429 and b"insufficient_quota" in response.read()


def _is_busy(response: Any) -> bool:
    """Whether a minute's pause may help. A longer Retry-After than that, as for a daily limit, says no."""
    wait = response.headers.get("retry-after", "")
    return (
        response.status_code in _BUSY and not _is_spent(response) and not (wait.isdigit() and int(wait) > 60)
    )


def _spare_retries(response: Any) -> None:
    """No credit has the same status as a rate limit, but waiting doesn't cure it."""
    if _is_spent(response):
        response.headers["x-should-retry"] = "false"
