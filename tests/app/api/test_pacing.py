import asyncio

from starlette.responses import Response

from ergocert.app.api.pacing import PIECE_BYTES, PacingMiddleware


def exchange(response, pieces=0):
    """What is sent, with "read" for each piece of the request's body that is taken."""
    events, length = [], str(pieces * PIECE_BYTES).encode()

    async def receive():
        events.append("read")
        return {"type": "http.request", "body": bytes(PIECE_BYTES), "more_body": events.count("read") < pieces}

    async def send(message):
        if "body" in message:
            events.append((message["body"], message.get("more_body", False)))

    scope = {"type": "http", "method": "POST", "path": "/", "headers": [(b"content-length", length)]}
    asyncio.run(PacingMiddleware(response)(scope, receive, send))
    return events


def test_a_large_answer_goes_whole_in_pieces_and_a_small_one_at_once():
    assert exchange(Response(b"a" * PIECE_BYTES + b"b")) == [(b"a" * PIECE_BYTES, True), (b"b", True), (b"", False)]
    assert exchange(Response(b"small")) == [(b"small", False)]


def test_a_refusal_is_sent_first_and_its_unread_body_is_then_taken_in_turn():
    assert exchange(Response(b"busy", 503), pieces=2) == [(b"busy", True), "read", "read", (b"", False)]
