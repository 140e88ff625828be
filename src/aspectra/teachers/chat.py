"""A language model behind the OpenAI-compatible chat API, asked for replies of a given shape."""

import ipaddress
import json
import os
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from multiprocessing import TimeoutError as StillWaiting
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar
from urllib.parse import urlsplit

import openai
from pydantic import BaseModel, ConfigDict, ValidationError

from aspectra.errors import AspectraError
from aspectra.teachers.journal import Journal
from aspectra.wording import counted

KEY_VARIABLE = "ASPECTRA_LLM_KEY"
# Tokens of users' text in a request. With the instructions and the reply, they fit Ollama's default context.
REQUEST_TOKENS = 2_000
# The client itself retries time-outs, lost connections, 408, 409, 429 and 5xx, and obeys Retry-After.
RETRIES = 4
# A server on this machine may take minutes over each request, and answer them one at a time.
TIMEOUT, LOCAL_TIMEOUT = 600.0, 3600.0
# Its retries span seconds, but rate limits count by the minute, and loading a model takes about as long.
PAUSES = (20.0, 60.0, 60.0)
_BUSY = (429, 503, 529)
# The client adds an organisation, a project and headers from OPENAI_* variables, meant for another service.
_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent")
# Tokens for a model that turns out to reason before it answers: the first allowance, and the last.
_LEAST_THOUGHT, _MOST_THOUGHT = 4096, 16384
# Ollama cuts a long prompt to the size of its context, which is one of these unless the user chose another.
_CONTEXTS = (2048, 4096, 8192)
# Each option that a server may refuse: the words that it does so in, and what to try in its place.
_OPTIONS: dict[str, tuple[str, set[str]]] = {
    "json_schema": ("response.format|schema|grammar|too many states", {"json_object"}),
    "json_object": ("response.format|json.object|json mode", set()),
    "temperature": ("temperature", set()),
    "max_tokens": ("max_tokens", {"max_completion_tokens"}),
    "max_completion_tokens": ("max_completion_tokens", set()),
}
_TOO_LONG = re.compile("context.(length|size|window)|(prompt|input) is too long|max_model_len|reduce the len")
_FLAGGED = re.compile("flagged|moderation|content.policy|guardrail")
_BAD_KEY = re.compile("api.key.(not.valid|invalid|expired)|(valid|incorrect) api.key")
_TOKEN = re.compile(r"[A-Za-z]{1,9}|\d{1,3}|[!-/:-@\[-`{-~]{1,2}\n*|\n+|[\u00c0-\u052f]{1,2}|\S")


class Reply(BaseModel):
    """The base of every reply's shape. Strict structured output also needs every field to be required."""

    model_config = ConfigDict(extra="forbid")


class BadReply(AspectraError):
    """One question got no usable answer. Others still may."""


class Refused(BadReply):
    """The fault is the server's, and says nothing of the model."""


class TooLong(Refused):
    """A shorter question would be answered."""


class WeakModel(AspectraError):
    """The model can't do this work, and its labels would do harm."""

    def __init__(self, chat: "Chat", sign: str, remedy: str = "Use a larger model") -> None:
        super().__init__(f"{chat.model} is too weak for this work: {sign}. {remedy}.")


R = TypeVar("R", bound=Reply)
T = TypeVar("T")


class Question(NamedTuple):
    """`system` is the same for many questions, so a server can cache it. `reply` is its expected tokens."""

    system: str
    user: str
    reply: int

    def messages(self) -> list[Any]:
        # Half an emoji, left by a tool that cut the text short, can't be sent.
        system, user = (text.encode(errors="replace").decode() for text in (self.system, self.user))
        return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def count_tokens(text: str) -> int:
    """About as many as a model will count. Each has a tokeniser of its own."""
    return len(_TOKEN.findall(text))


def estimate(questions: Sequence[Question]) -> dict[str, int]:
    return {
        "requests": len(questions),
        "input_tokens": sum(count_tokens(f"{each.system}\n{each.user}") + 10 for each in questions),
        "output_tokens": sum(each.reply for each in questions),
    }


def cost(usage: Mapping[str, int]) -> str:
    tokens = f"{usage['input_tokens']:,} tokens in and {usage['output_tokens']:,} out"
    return f"{counted(usage['requests'], 'request')}, {tokens}"


def as_line(text: str) -> str:
    """Users' text for a prompt. It can't start a line of its own, nor spell a <|control|> token."""
    return re.sub(r"(\D)\1{3,}", r"\1\1\1", " ".join(text.split())).replace("<", "‹").replace("[", "［")


def packed(items: Iterable[T], tokens: Callable[[T], int]) -> list[list[T]]:
    """The items in order, in runs that each fit a request."""
    runs: list[list[T]] = []
    room = 0
    for item in items:
        if (room := room - tokens(item)) < 0:
            runs.append([])
            room = REQUEST_TOKENS - tokens(item)
        runs[-1].append(item)
    return runs


def in_threads(work: Callable[[Any], T], items: Sequence[Any], threads: int) -> Iterator[T]:
    """Each result as it comes. Unlike an executor's, these threads don't hold up Ctrl-C."""
    with ThreadPool(threads) as pool:
        results, left = pool.imap_unordered(work, items), len(items)
        while left:
            # On Windows, Ctrl-C can't interrupt a wait with no time limit.
            with suppress(StillWaiting):
                yield results.next(timeout=0.2)
                left -= 1


class Chat:
    """Safe to share between threads. What it has paid for is kept in the file `journal`.

    `usage` counts "requests", "input_tokens" and "output_tokens" that were paid for, and answers "reused".
    """

    def __init__(
        self,
        llm: str | None,
        llm_model: str | None,
        journal: Path | None = None,
        note: Callable[[str], None] | None = None,
    ) -> None:
        self.address = _address(llm)
        if not isinstance(llm_model, str) or not llm_model.strip():
            raise AspectraError("Name the model with `llm_model`, as the server calls it.")
        self.model = llm_model.strip()
        self.journal = Journal(journal, self.model)
        self.usage = Counter(requests=0, input_tokens=0, output_tokens=0, reused=0)
        self._key = key_for(self.address)
        self._lock, self._note = threading.Lock(), note
        self._options = frozenset({"json_schema", "temperature", "max_tokens"})
        self._thought, self._most_thought = 0, _MOST_THOUGHT
        self._resume_at = 0.0
        http = openai.DefaultHttpxClient(
            # A redirect, or a proxy in front of this machine, would take text where the user didn't send it.
            follow_redirects=False,
            trust_env=not _is_local(self.address),
            event_hooks={"request": [self._sign], "response": [_correct_status]},
        )
        self._client = openai.OpenAI(
            base_url=self.address,
            api_key="set by _sign",
            max_retries=RETRIES,
            timeout=openai.Timeout(LOCAL_TIMEOUT if _is_local(self.address) else TIMEOUT, connect=10),
            http_client=http,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._client.close()

    def announce(self, expected: Mapping[str, int], is_all: bool = False) -> None:
        """Say what is about to be spent, unless an earlier estimate was of all."""
        if self._note and expected["requests"]:
            self._note(f"Asking {self.model}. Expect about {cost(expected)}.")
            self._note = None if is_all else self._note

    def ask(self, question: Question, shape: type[R]) -> R:
        """As `send`, but the reply is kept and never asked for again, and Ctrl-C ends the wait."""
        if kept := self.journal.get("reply", *question):
            self.usage["reused"] += 1
            return shape.model_validate(kept)
        (reply,) = in_threads(lambda one: self.send(one, shape), [question], 1)
        self.journal.put("reply", *question, value=reply.model_dump())
        return reply

    def send(self, question: Question, shape: type[R]) -> R:
        """Raises `BadReply` if only this question failed, and `AspectraError` if others would fail too."""
        while True:
            thought = self._thought
            answer, whole = self._answer(self._complete(question, shape.model_json_schema()), question)
            if whole:
                break
            # A short answer that reached the limit was crowded out by reasoning, which not all servers show.
            if count_tokens(answer) > question.reply or thought >= self._most_thought:
                raise BadReply("the reply was cut off at the model's limit of tokens")
            self._thought = min(max(4 * thought, _LEAST_THOUGHT), self._most_thought)
        try:
            # Without structured output, models put their JSON in a code block.
            return shape.model_validate_json(answer[answer.find("{") : answer.rfind("}") + 1] or answer)
        except ValidationError as error:
            cause = ": ".join([*map(str, error.errors()[0]["loc"]), error.errors()[0]["msg"]])
            raise BadReply(f"the reply is not what was asked for ({self._quoted(cause)})") from None

    def _sign(self, request: Any) -> None:
        for name in set(request.headers).difference(_HEADERS):
            if not name.startswith("x-stainless-"):  # the client reads these back
                del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    def _complete(self, question: Question, schema: dict[str, Any]) -> str:
        """The body of the server's answer. Replies are validated whichever options it takes."""
        pauses, completions = iter(PAUSES), self._client.chat.completions.with_raw_response
        while True:
            time.sleep(max(0, self._resume_at - time.monotonic()))
            used, thought = self._options, self._thought
            # Some servers count the limit against the context or the rate, so it is no higher than needed.
            limit = 2 * question.reply + thought
            values = {"temperature": 0, "max_tokens": limit, "max_completion_tokens": limit}
            options: dict[str, Any] = {name: value for name, value in values.items() if name in used}
            if "json_schema" in used:
                strict = {"name": "reply", "strict": True, "schema": schema}
                options["response_format"] = {"type": "json_schema", "json_schema": strict}
            elif "json_object" in used:
                options["response_format"] = {"type": "json_object"}
            try:
                return completions.create(model=self.model, messages=question.messages(), **options).text
            except openai.APIStatusError as error:
                fault, wait = self._explained(error), error.response.headers.get("retry-after", "")
                # A pause can't cure a limit that asks for over a minute, such as a daily one.
                is_busy = error.status_code in _BUSY and not (wait.isdigit() and int(wait) > 60)
                if isinstance(fault, TooLong) and thought > _LEAST_THOUGHT // 2:
                    self._thought = self._most_thought = thought // 2
                elif not isinstance(fault, TooLong) and (refused := _refused_option(error, used)):
                    self._options = used - {refused} | _OPTIONS[refused][1]
                    if "max_completion_tokens" in self._options:  # only reasoning models insist on it
                        self._thought = self._thought or _LEAST_THOUGHT
                elif is_busy and (pause := next(pauses, None)):
                    self._resume_at = time.monotonic() + pause
                else:
                    raise fault from None
            except openai.APIConnectionError as error:
                cause = self._quoted(str(error.__cause__ or error))
                raise AspectraError(
                    f"{self.address} does not answer ({cause}). Check `llm`, and that the server is running."
                ) from None

    def _explained(self, error: openai.APIStatusError) -> AspectraError:
        status, words = error.status_code, str(error.body).lower()
        if status == 403 and _FLAGGED.search(words):
            return Refused(f"{self.address} flagged the text (HTTP 403)")
        if status in (401, 403) or (status == 400 and _BAD_KEY.search(words)):
            # Services quote part of the key in this message, so it is left out.
            cause = "refuses the key" if self._key else "needs a key"
            return AspectraError(
                f"{self.address} {cause} (HTTP {status}). Put one that may use {self.model!r} in the "
                f"environment variable {KEY_VARIABLE}."
            )
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        reason = self._quoted(str(said or "no reason given"))
        if status == 402:
            return AspectraError(f"{self.address} refuses ({reason}). The account is out of credit.")
        answer = f"{self.address} answered HTTP {status} ({reason})"
        if status < 400:
            return AspectraError(f"{answer}. Redirects are not followed: give `llm` the final address.")
        if status in (404, 405):
            return AspectraError(f"{answer}. Check `llm_model`, and `llm`, which usually ends in /v1.")
        if status in _BUSY:
            return AspectraError(f"{answer}, and is still busy. Try later, or with fewer requests at a time.")
        return TooLong(answer) if status == 413 or _TOO_LONG.search(words) else Refused(answer)

    def _answer(self, body: str, question: Question) -> tuple[str, bool]:
        """What the model said after any reasoning, and whether it came to an end."""
        try:
            completion = json.loads(body)
            choice, usage = completion["choices"][0], completion.get("usage") or {}
            content, ending = choice["message"].get("content") or "", choice.get("finish_reason")
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part["type"] == "text")
            answer = re.sub(r"(?s)^.*</think>|^\s*<think>.*", "", self._without_key(content))
            read, written = (int(usage.get(key) or 0) for key in ("prompt_tokens", "completion_tokens"))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Refused(f"{self.address} sent no chat completion ({self._quoted(body)})") from None
        with self._lock:
            self.usage.update(requests=1, input_tokens=read, output_tokens=written)
        # No tokeniser makes fewer tokens than there are words. A whole prompt may fill a context by chance.
        sent = f"{question.system} {question.user}"
        is_full = {read, read + 1} & {*_CONTEXTS} and count_tokens(sent) > 1.1 * read
        if is_full or 0 < read < len(sent.split()):
            raise TooLong(f"{self.address} read only {read:,} tokens of the prompt: its context is too short")
        if not answer and ending != "length":
            cause = choice["message"].get("refusal") or ending
            raise Refused(f"the model gave no answer ({self._quoted(str(cause))})")
        return answer, ending not in ("length", "model_length")

    def _without_key(self, text: str) -> str:
        # Local servers take any word as a key, and a word as short as "none" is no secret.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    def _quoted(self, text: str) -> str:
        return " ".join(self._without_key(text).split())[:300].rstrip(".")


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
    is_borrowed = KEY_VARIABLE not in os.environ and (theirs or _is_local(address))
    name = "OPENAI_API_KEY" if is_borrowed else KEY_VARIABLE
    key = os.environ.get(name, "").strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise AspectraError(f"{name} holds spaces or characters that no key has. Copy the key again.")
    return key


def _refused_option(error: openai.APIStatusError, used: frozenset[str]) -> str | None:
    """Servers differ in the options that they take, and in the words for those that they don't."""
    said = str(error.body).lower() if error.status_code in (400, 422, 500, 501) else ""
    return next((name for name in _OPTIONS if name in used and re.search(_OPTIONS[name][0], said)), None)


def _correct_status(response: Any) -> None:
    """So that the client retries what waiting cures, and nothing else."""
    if response.status_code == 200:
        # OpenRouter has already sent its status when the model's provider fails.
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            body = json.loads(response.read())
            code = (body.get("error") or body["choices"][0]["error"]).get("code")
            response.status_code = code if code in range(400, 600) else 502
    # OpenAI gives an account with no credit the status of a rate limit.
    if response.status_code == 429 and b"insufficient_quota" in response.read():
        response.status_code = 402
