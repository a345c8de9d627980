"""Messages that were written for a terminal, as a page shows them."""

import re

from markupsafe import Markup, escape

from uppsne_core.errors import DETAIL

IN_AIRFLOW = {
    r"use `uppsne accept (\S+)`": r"trigger the DAG with the accept parameter, or use `uppsne accept \1`",
    r"`uppsne runs` lists": "The rollback DAG's Embeddings tab lists",
    r"`uppsne rollback (\S+)` \(in Airflow, the rollback DAG\)": r"trigger the rollback DAG with \1",
    r"--\w+ \(in Airflow, (the \w+ parameter)\)": r"\1",
    r"Start a new run \(in Airflow, clear this one from extract\)": "Clear this run from its extract task",
    r"--(replace|accept|adopt)\b": r"the \1 parameter",
    r"Write one with `uppsne init`, or name it with --config": "Correct the DAG's config argument",
    r"NEO4J_URI and NEO4J_DATABASE|the server, the URI and TLS": "the server, and the connection's host and TLS",
    r"NEO4J_DATABASE": "the connection's schema",
    r"NEO4J_CA_FILE": "the connection's extra ca_file",
    r"the username and the password": "the connection's login and password",
    r"\bRun (the job( again)?|again)\b|Start a new run": "Trigger the DAG",
    r"\brun (the job )?again\b": "trigger the DAG again",
}


def for_page(message: str, in_airflow: bool) -> Markup:
    """Without another program's own words, which the log has, and with commands set as code."""
    text = message.partition(DETAIL)[0]
    for pattern, words in IN_AIRFLOW.items() if in_airflow else ():
        text = re.sub(pattern, words, text)
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))
