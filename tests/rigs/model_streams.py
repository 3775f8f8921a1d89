"""One scripted turn as the events of each wire format. The slow tier checks them against the official SDKs."""

import json


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _calls(turn, number):
    for index, (name, arguments) in enumerate(turn.calls):
        yield f"call_{number}_{index}", name, arguments if isinstance(arguments, str) else json.dumps(arguments)


def messages(turn, model, number):
    usage = {"input_tokens": turn.tokens[0] - turn.cached, "cache_read_input_tokens": turn.cached, "output_tokens": 1}
    start = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": model, "content": []}
    yield {"type": "message_start", "message": {**start, "usage": usage}}
    for index, (block, deltas) in enumerate(_blocks(turn, number)):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = {"cut": "max_tokens", "refused": "refusal"}.get(turn.ending, "tool_use" if turn.calls else "end_turn")
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": turn.tokens[1]}}
    yield {"type": "message_stop"}


def _blocks(turn, number):
    if turn.thinking:
        deltas = [{"type": "thinking_delta", "thinking": half} for half in _halves(turn.thinking)]
        signature = {"type": "signature_delta", "signature": f"signed-{number}"}
        yield {"type": "thinking", "thinking": "", "signature": ""}, [*deltas, signature]
    if turn.text:
        yield {"type": "text", "text": ""}, [{"type": "text_delta", "text": half} for half in _halves(turn.text)]
    for call_id, name, arguments in _calls(turn, number):
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in _halves(arguments)]
        yield {"type": "tool_use", "id": call_id, "name": name, "input": {}}, deltas


def responses(turn, model, number):
    response = {"id": f"resp_{number}", "object": "response", "created_at": 0, "model": model, "output": []}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "status": "in_progress"}
    events, items = [{"type": "response.created", "response": response}], list(_items(turn, number))
    for index, item in enumerate(items):
        events.append({"type": "response.output_item.added", "output_index": index, "item": item})
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    usage = {
        "input_tokens": turn.tokens[0],
        "input_tokens_details": {"cached_tokens": turn.cached, "cache_write_tokens": 0},
        "output_tokens": turn.tokens[1],
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": sum(turn.tokens),
    }
    reason = {"cut": "max_output_tokens", "refused": "content_filter"}.get(turn.ending)
    status = "incomplete" if reason else "completed"
    ended = {"output": items, "usage": usage, "status": status, "incomplete_details": reason and {"reason": reason}}
    events.append({"type": f"response.{status}", "response": response | ended})
    return [event | {"sequence_number": index} for index, event in enumerate(events)]


def _items(turn, number):
    if turn.thinking:
        summary = [{"type": "summary_text", "text": turn.thinking}]
        yield {"type": "reasoning", "id": f"rs_{number}", "summary": summary, "encrypted_content": f"signed-{number}"}
    if turn.text:
        content = [{"type": "output_text", "text": turn.text, "annotations": []}]
        yield {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed", "content": content}
    for call_id, name, arguments in _calls(turn, number):
        yield {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": name, "arguments": arguments}


def chat(turn, model, number):
    chunk = {"id": f"chatcmpl-{number}", "object": "chat.completion.chunk", "created": 0, "model": model}
    deltas = [{"role": "assistant"}]
    deltas += [{"reasoning_content": half} for half in _halves(turn.thinking) if half]
    deltas += [{"content": half} for half in _halves(turn.text) if half]
    for index, (call_id, name, arguments) in enumerate(_calls(turn, number)):
        deltas.append({"tool_calls": [{"index": index, "id": call_id, "type": "function", "function": {"name": name}}]})
        deltas += [{"tool_calls": [{"index": index, "function": {"arguments": half}}]} for half in _halves(arguments)]
    for delta in deltas:
        yield chunk | {"choices": [{"index": 0, "delta": delta}]}
    reason = {"cut": "length", "refused": "content_filter"}.get(turn.ending, "tool_calls" if turn.calls else "stop")
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
    if turn.tokens:
        usage = {"prompt_tokens": turn.tokens[0], "completion_tokens": turn.tokens[1], "total_tokens": sum(turn.tokens)}
        yield chunk | {"choices": [], "usage": usage | {"prompt_tokens_details": {"cached_tokens": turn.cached}}}
    yield "[DONE]"


def chat_unstreamed(turn, model, number):
    *_, ending, counted, _ = chat(turn, model, number)
    calls = [
        {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for call_id, name, arguments in _calls(turn, number)
    ]
    message = {"role": "assistant", "content": turn.text, "tool_calls": calls}
    choice = {"index": 0, "message": message, "finish_reason": ending["choices"][0]["finish_reason"]}
    return counted | {"object": "chat.completion", "choices": [choice]}


STREAMS = {"/v1/messages": messages, "/v1/responses": responses, "/v1/chat/completions": chat}
