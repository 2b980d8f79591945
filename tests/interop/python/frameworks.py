"""A scripted model calls one tool through an agent framework, with no network.

Usage: frameworks.py FRAMEWORK URL TOOL ARGUMENTS, with the bearer token in BURSAR_TOKEN. It prints
the schema of each tool as the framework gave it to the model, and what the model was answered.
"""

import asyncio
import json
import os
import sys
from typing import Any

Json = dict[str, Any]
HEADERS = {"Authorization": f"Bearer {os.environ['BURSAR_TOKEN']}"}


async def openai_agents(url: str, tool: str, arguments: Json) -> Json:
    from agents import Agent, FunctionTool, Runner, set_tracing_disabled
    from agents.mcp import MCPServerStreamableHttp
    from agents.testing import ScriptedModel, assistant_message, function_call

    set_tracing_disabled(True)
    model = ScriptedModel(
        [[function_call(tool, arguments, call_id="1")], [assistant_message("Done")]]
    )
    async with MCPServerStreamableHttp(
        {"url": url, "headers": HEADERS, "timeout": 90}, client_session_timeout_seconds=90
    ) as server:
        agent = Agent(
            name="payer",
            model=model,
            mcp_servers=[server],
            mcp_config={"convert_schemas_to_strict": True},
        )
        await Runner.run(agent, "Pay")
    tools = [it for it in model.calls[0].tools if isinstance(it, FunctionTool)]
    last: Any = model.calls[1].input[-1]
    return {
        "schemas": {it.name: it.params_json_schema for it in tools},
        "lax": [it.name for it in tools if not it.strict_json_schema],
        "answer": json.dumps(last["output"]),
    }


async def pydantic_ai(url: str, tool: str, arguments: Json) -> Json:
    from pydantic_ai import Agent
    from pydantic_ai.mcp import MCPToolset
    from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import AgentInfo, FunctionModel

    schemas: Json = {}

    def answer(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        schemas.update({it.name: it.parameters_json_schema for it in info.function_tools})
        if len(messages) == 1:
            return ModelResponse([ToolCallPart(tool, arguments)])
        return ModelResponse([TextPart(str(messages[-1].parts[0]))])

    tools: MCPToolset[None] = MCPToolset(url, headers=HEADERS, init_timeout=90)
    run = await Agent(FunctionModel(answer), toolsets=[tools]).run("Pay")
    return {"schemas": schemas, "answer": run.output}


async def google_genai(url: str, tool: str, arguments: Json) -> Json:
    import httpx2
    from google import genai
    from mcp import ClientSession
    from mcp.client.streamable_http import streamable_http_client

    asked: list[Json] = []

    def answer(request: httpx2.Request) -> httpx2.Response:
        asked.append(json.loads(request.content))
        call = {"functionCall": {"name": tool, "args": arguments}}
        content = {"role": "model", "parts": [call if len(asked) == 1 else {"text": "Done"}]}
        return httpx2.Response(200, json={"candidates": [{"content": content}]})

    model = httpx2.AsyncClient(transport=httpx2.MockTransport(answer))
    client = genai.Client(
        api_key="none", http_options=genai.types.HttpOptions(httpx_async_client=model)
    )
    async with (
        httpx2.AsyncClient(headers=HEADERS, timeout=90, trust_env=False) as http,
        streamable_http_client(url, http_client=http) as streams,
        ClientSession(streams[0], streams[1]) as session,
    ):
        await session.initialize()
        await client.aio.models.generate_content(
            model="scripted", contents="Pay", config={"tools": [session]}
        )
    declared = [it for tools in asked[0]["tools"] for it in tools["functionDeclarations"]]
    return {
        "schemas": {it["name"]: it["parameters"] for it in declared},
        "answer": json.dumps(asked[1]["contents"][-1]),
    }


if __name__ == "__main__":
    framework, url, tool, arguments = sys.argv[1:]
    run = {it.__name__: it for it in (openai_agents, pydantic_ai, google_genai)}[framework]
    print(json.dumps(asyncio.run(run(url, tool, json.loads(arguments)))))
