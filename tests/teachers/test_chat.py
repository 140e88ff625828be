import _thread
import json
import socket
import threading
import time

import pytest

from aspectra import AspectraError
from aspectra.teachers import chat
from aspectra.teachers.chat import BadReply, Chat, Question, Reply, TooLong, in_threads, key_for
from tests.teachers.mock_chat import Http, MockChat, completion

KEY = "sk-0123456789abcdef"
GOOD = {"name": "noise"}


class Named(Reply):
    name: str


def ask(url, question="Name it.", journal=None):
    with Chat(url, "tiny", journal) as model:
        return model.ask(Question("Be brief.", question, 20), Named).name


def failure(status, message, **more):
    return Http(status, {"error": {"message": message, **more}})


def test_a_request_names_the_model_and_the_shape(server):
    server.answer_in_turn(GOOD)
    assert ask(f" {server.url}/chat/completions/ ", "half an emoji \ud83d") == "noise"
    (request,) = server.requests
    assert request["model"] == "tiny"
    assert [message["role"] for message in request["messages"]] == ["system", "user"]
    shape = request["response_format"]["json_schema"]
    assert shape["strict"] and shape["schema"]["additionalProperties"] is False
    assert "authorization" not in server.headers[0]


@pytest.mark.parametrize("address", [None, "", " ", "localhost:1/v1", "http://", "http://[", "http://a b/v1"])
def test_there_is_no_address_but_the_users(server, monkeypatch, address):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    with pytest.raises(AspectraError, match="Give `llm` the server's address"):
        ask(address)
    assert not server.requests


def test_a_key_in_the_address_is_refused_and_not_repeated(server):
    for address in (server.url.replace("//", f"//me:{KEY}@"), f"{server.url}?key={KEY}"):
        with pytest.raises(AspectraError, match="ASPECTRA_LLM_KEY") as caught:
            ask(address)
        assert KEY not in str(caught.value)


def test_the_clients_own_variables_proxies_and_redirects_take_nothing_elsewhere(server, monkeypatch):
    with MockChat() as other:
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url.removesuffix("/v1"))
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
            monkeypatch.setenv(name, "private")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: private\nAuthorization: private")
        server.answer_in_turn(GOOD, Http(307, "", (("location", f"{other.url}/chat/completions"),)))
        assert ask(server.url) == "noise"
        with pytest.raises(AspectraError, match="Redirects are not followed"):
            ask(server.url)
        assert not other.requests
    assert "private" not in str(server.headers)


def test_openais_key_goes_to_no_other_company(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert key_for(server.url) == key_for("https://api.openai.com/v1") == KEY
    assert key_for("https://openai.com.example/v1") == key_for("http://api.openai.com/v1") == ""
    monkeypatch.setenv("ASPECTRA_LLM_KEY", "own\n")
    assert key_for(server.url) == key_for("https://llm.example/v1") == "own"
    monkeypatch.setenv("ASPECTRA_LLM_KEY", f"“{KEY}”")
    with pytest.raises(AspectraError, match=r"^ASPECTRA_LLM_KEY holds spaces or characters that no key has"):
        key_for(server.url)


@pytest.mark.parametrize("status", [200, 400, 401, 403, 404, 500])
def test_the_key_is_sent_but_never_shown(server, monkeypatch, status):
    monkeypatch.setenv("ASPECTRA_LLM_KEY", KEY)
    server.answer_in_turn(failure(status, f"Bad key {KEY}"))
    with pytest.raises(AspectraError) as caught:
        ask(server.url)
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"
    assert KEY not in str(caught.value)


@pytest.mark.parametrize("status", [0, 408, 429, 500, 502, 503])
def test_passing_faults_are_retried(server, status):
    server.answer_in_turn(Http(status), GOOD)
    assert (ask(server.url), len(server.requests)) == ("noise", 2)


@pytest.mark.slow
def test_retry_after_is_obeyed(server):
    times = []
    answers = [Http(429, "", (("retry-after", "1"),)), GOOD]
    server.answer = lambda request: times.append(time.monotonic()) or answers.pop(0)
    ask(server.url)
    assert times[1] - times[0] >= 0.99


def test_a_lasting_rate_limit_gets_pauses_and_then_a_message(server, monkeypatch):
    monkeypatch.setattr(chat, "PAUSES", (0.01,))
    server.answer_in_turn(*[Http(429)] * (chat.RETRIES + 2), GOOD, Http(429))
    assert ask(server.url) == "noise"
    with pytest.raises(AspectraError, match="still busy"):
        ask(server.url)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (failure(401, "no"), "needs a key"),
        (
            Http(400, [{"error": {"message": "API key not valid. Please pass a valid API key."}}]),
            "needs a key",
        ),
        (failure(403, "Your key may not use this model"), "needs a key"),
        (Http(200, {"error": {"code": 402, "message": "Insufficient credits"}}), "out of credit"),
        (failure(404, "model 'tiny' not found"), "'tiny' not found.*Check `llm_model`"),
        (failure(429, "You exceeded your quota", code="insufficient_quota"), "out of credit"),
        (Http(429, "", (("retry-after", "7200"),)), "Try later"),
    ],
)
def test_what_no_retry_cures_stops_everything_at_once(server, answer, message):
    server.answer_in_turn(answer)
    with pytest.raises(AspectraError, match=message) as caught:
        ask(server.url)
    assert not isinstance(caught.value, BadReply) and len(server.requests) == 1


def test_a_server_that_is_not_running(monkeypatch):
    monkeypatch.setattr(chat, "RETRIES", 0)
    with socket.socket() as closed, pytest.raises(AspectraError, match=r"does not answer.*is running"):
        closed.bind(("127.0.0.1", 0))
        ask(f"http://127.0.0.1:{closed.getsockname()[1]}/v1")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("Sure!", "Invalid JSON"),
        ({"name": 3}, "name: Input should be a valid string"),
        ({"name": "a", "more": 1}, "more: Extra inputs"),
        (completion('{"name": "' + "no " * 40, "length"), "cut off"),
        (completion(None, refusal="I won't"), "I won't"),
        (completion(None, "content_filter"), "content_filter"),
        (Http(200, "<html>Log in</html>"), "no chat completion"),
        (failure(403, "It requires moderation", metadata={"flagged_input": "x"}), "flagged the text"),
        (Http(200, {"choices": []}), "no chat completion"),
        (failure(400, "exceeds the context size"), "exceeds the context size"),
    ],
)
def test_a_bad_reply_fails_one_question_and_is_not_kept(server, tmp_path, answer, message):
    server.answer_in_turn(answer, GOOD)
    with pytest.raises(BadReply, match=message):
        ask(server.url, journal=tmp_path / "replies")
    assert ask(server.url, journal=tmp_path / "replies") == "noise"


def test_options_that_a_server_refuses_are_dropped_once(server):
    def answer(request):
        for name in ("temperature", "max_tokens", "max_completion_tokens", "response_format"):
            if name in request:
                return failure(400, f"Unsupported parameter: '{name}'")
        return f"<think>{{hm}}</think>Here:\n```json\n{json.dumps(GOOD)}\n```"

    server.answer = answer
    with Chat(server.url, "tiny") as model:
        assert [model.ask(Question("", question, 20), Named).name for question in "ab"] == ["noise"] * 2
    assert len(server.requests) == 7 and server.requests[4]["response_format"] == {"type": "json_object"}


def test_the_journal_answers_what_was_asked_before_even_with_a_torn_line(server, tmp_path):
    server.answer_in_turn(GOOD)
    journal = tmp_path / "replies"
    ask(server.url, "first", journal), ask(server.url, "second", journal)
    journal.write_bytes(journal.read_bytes()[:-5])
    for question in ("first", "second", "first", "second"):
        assert ask(server.url, question, journal) == "noise"
    assert [request["messages"][1]["content"] for request in server.requests] == ["first", "second", "second"]


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"code": 502, "message": "Provider returned error"}},
        {
            "choices": [
                {"finish_reason": "error", "error": {"code": "server_error"}, "message": {"content": "{"}}
            ]
        },
    ],
)
def test_a_providers_error_under_status_200_is_retried(server, body):
    server.answer_in_turn(Http(200, body), GOOD)
    assert ask(server.url) == "noise"


@pytest.mark.parametrize(
    "message",
    ["The specified constraint has too many states for serving", "The compiled grammar is too large"],
)
def test_a_schema_that_is_too_large_is_left_out(server, message):
    server.answer_in_turn(Http(400, [{"error": {"message": message}}]), GOOD)
    assert ask(server.url) == "noise" and server.requests[1]["response_format"] == {"type": "json_object"}


def test_content_may_be_a_list_with_reasoning(server):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": '{"name": "wrong"}'}]}
    server.answer_in_turn(completion([thinking, {"type": "text", "text": json.dumps(GOOD)}]))
    assert ask(server.url) == "noise"


def test_openais_reasoning_models_get_their_own_limit(server):
    said = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
    server.answer = lambda request: failure(400, said) if "max_tokens" in request else GOOD
    assert ask(server.url) == "noise"
    assert (server.requests[0]["max_tokens"], server.requests[1]["max_completion_tokens"]) == (40, 4136)


@pytest.mark.parametrize("cut", [None, "<think>Let me see", '{"na'])
def test_the_limit_grows_for_a_model_that_reasons_but_not_without_end(server, cut):
    server.answer = lambda request: GOOD if request["max_tokens"] > 5000 else completion(cut, "length")
    assert ask(server.url) == "noise"
    server.answer_in_turn(completion(cut, "length"))
    with pytest.raises(BadReply, match="cut off"):
        ask(server.url)
    assert [request["max_tokens"] for request in server.requests] == [40, 4136, 16424] * 2


def test_room_for_reasoning_shrinks_to_the_context(server):
    def answer(request):
        if request["max_tokens"] > 3000:
            return failure(
                400, "'max_tokens' is too large. This model's maximum context length is 4096 tokens"
            )
        return GOOD if request["max_tokens"] > 1000 else completion(None, "length")

    server.answer = answer
    assert ask(server.url) == "noise"


@pytest.mark.parametrize("read", [30, 4096])
def test_a_reply_to_a_prompt_that_the_server_cut_is_not_kept(server, tmp_path, read):
    server.answer_in_turn(completion(json.dumps(GOOD), read=read))
    with pytest.raises(TooLong, match=f"read only {read:,} tokens"):
        ask(server.url, "some words, " * 1700, tmp_path / "replies")
    assert not (tmp_path / "replies").exists()


def test_a_whole_prompt_that_happens_to_be_the_size_of_a_context_is_answered(server):
    server.answer_in_turn(completion(json.dumps(GOOD), read=2048))
    assert ask(server.url, "some words, " * 700) == "noise"


def test_an_interrupt_that_wakes_no_thread_still_ends_the_wait():
    """As on Windows, where Ctrl-C only sets a flag that Python looks at between waits."""
    release, finished = threading.Event(), threading.Event()

    def work(_):
        release.wait(0.05)
        _thread.interrupt_main()
        release.wait(20)
        finished.set()

    with pytest.raises(KeyboardInterrupt):
        list(in_threads(work, [0], 1))
    assert not finished.is_set()
    release.set()
