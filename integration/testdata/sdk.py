"""A program for --exec that asks the model through both official SDKs, in every protocol, whole and streamed.

Its response has a line for each call. The SDKs find the model in the environment, and check each reply's types.
"""

import json
import sys
from collections.abc import Iterator
from typing import Any

import anthropic
import openai

claude = anthropic.Anthropic(max_retries=0, _strict_response_validation=True)
gpt = openai.OpenAI(max_retries=0, _strict_response_validation=True)


def chat(messages: Any) -> Iterator[tuple[str, list[Any], int]]:
    asked = {"model": "gpt-4o", "messages": messages}
    with gpt.chat.completions.stream(**asked, stream_options={"include_usage": True}) as stream:
        streamed = stream.get_final_completion()
    for reply in (gpt.chat.completions.create(**asked), streamed):
        message = reply.choices[0].message
        calls = [json.loads(call.function.arguments) for call in message.tool_calls or []]
        yield message.content, calls, reply.usage.prompt_tokens


def responses(messages: Any) -> Iterator[tuple[str, list[Any], int]]:
    asked = {"model": "gpt-5.6", "input": messages}
    with gpt.responses.stream(**asked) as stream:
        pieces = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
        streamed = stream.get_final_response()
    assert pieces == streamed.output_text
    for reply in (gpt.responses.create(**asked), streamed):
        calls = [json.loads(item.arguments) for item in reply.output if item.type == "function_call"]
        yield reply.output_text, calls, reply.usage.input_tokens


def anthropic_messages(messages: Any) -> Iterator[tuple[str, list[Any], int]]:
    asked = {"model": "claude-sonnet-4-6", "messages": messages}
    with claude.messages.stream(**asked, max_tokens=100) as stream:
        streamed = stream.get_final_message()
    for reply in (claude.messages.create(**asked, max_tokens=100), streamed):
        assert claude.messages.count_tokens(**asked).input_tokens == reply.usage.input_tokens
        text = "".join(block.text for block in reply.content if block.type == "text")
        yield text, [block.input for block in reply.content if block.type == "tool_use"], reply.usage.input_tokens


for line in sys.stdin:
    request = json.loads(line)
    turns = [{"role": "user", "content": request["question"]}]
    seen = [f"{text} {calls} {n}" for ask in (chat, responses, anthropic_messages) for text, calls, n in ask(turns)]
    embedded = gpt.embeddings.create(model="text-embedding-3-small", input="a", dimensions=8, encoding_format="float")
    assert len(embedded.data[0].embedding) == 8
    print(json.dumps({"id": request["id"], "response": "\n".join(seen)}), flush=True)
