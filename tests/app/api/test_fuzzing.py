import http.client
import json
import os
import re
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support.running import ERGOCERT, body_of

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
LISTS = ("datasets", "fits", "certificates", "monitors", "jobs", "webhooks", "certificates/{certificate_id}/shares")


@pytest.mark.extended
def test_schemathesis_finds_no_500_no_reply_that_breaks_the_schema_and_nothing_across_teams(shared, tmp_path):
    """FUZZED_EXAMPLES and FUZZED_PHASES=examples,coverage,fuzzing,stateful make a longer search."""
    ours, theirs = shared.team("fuzzed"), shared.team()
    their_ids = theirs.one_of_each()

    def all_of_theirs():
        return [body_of(theirs.get(f"/v1/{path.format(**their_ids)}")) for path in LISTS]

    before = all_of_theirs()
    examples = int(os.environ.get("FUZZED_EXAMPLES", 4))
    # That is for each route, where the stateful phase counts its scenarios over all of them.
    (tmp_path / "schemathesis.toml").write_text(
        f"generation.max-examples = {examples}\nphases.stateful.generation.max-examples = {5 * examples}\n"
        "phases.stateful.generation.mode = 'positive'\n"
    )
    hooks = {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("fuzzing_hooks.py")), "NO_PROXY": "127.0.0.1"}
    command = [
        Path(ERGOCERT).with_name("schemathesis"),
        "run",
        f"http://127.0.0.1:{shared.port}/openapi.json",
        f"--header=Authorization: {ours.headers['authorization']}",
        f"--checks={CHECKS},nothing_across_teams",
        f"--phases={os.environ.get('FUZZED_PHASES', 'examples,fuzzing,stateful')}",
        "--generation-deterministic",
        "--suppress-health-check=all",
        "--request-timeout=120",
    ]
    environment = (
        os.environ | hooks | {"FUZZED_IDS": json.dumps(ours.one_of_each()), "OTHER_TEAMS_IDS": json.dumps(their_ids)}
    )
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    print(done.stdout)
    assert re.search(r"API Links: +[1-9]\d* covered", done.stdout)
    assert all_of_theirs() == before
    reached = {
        line["route"] for line in shared.api.logged() if (line.get("team"), line.get("status")) == ("fuzzed", 200)
    }
    assert {"/v1/fits/{fit_id}/forecast", "/v1/certificates/{certificate_id}/monitor"} <= reached


def test_even_what_is_not_http_is_answered_with_a_problem(shared):
    with socket.create_connection(("127.0.0.1", shared.port)) as connection:
        connection.sendall(b"GET /v1/fits?label=a b HTTP/1.1\r\n\r\n")
        with http.client.HTTPResponse(connection) as response:
            response.begin()
            assert (response.status, response.getheader("content-type")) == (400, "application/problem+json")
            assert "not valid HTTP" in json.load(response)["detail"]
