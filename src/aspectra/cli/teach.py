"""`aspectra teach`"""

from typing import Annotated

import typer

Llm = Annotated[
    str | None,
    typer.Option(
        "--llm",
        metavar="URL",
        help="An OpenAI-compatible server, such as http://localhost:11434/v1. Text from your reviews is sent "
        "there. A key is read from ASPECTRA_LLM_KEY.",
    ),
]
LlmModel = Annotated[
    str | None, typer.Option("--llm-model", metavar="NAME", help="The model, as that server calls it.")
]
