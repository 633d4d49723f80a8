"""Small files in the shapes that other products export."""

import io
import json
import zipfile

MARCH_4 = 1614850200  # 2021-03-04T09:30:00Z


def node(key, parent, role, text, at=MARCH_4, **message):
    content = {"content_type": "text", "parts": [text]}
    body = {"id": key, "author": {"role": role}, "create_time": at, "content": content, **message}
    return {key: {"id": key, "parent": parent, "message": body}}


def chatgpt(name="c1", **extra):
    """Two messages are on the current branch: the question about Oslo and its second answer."""
    hidden = {"is_visually_hidden_from_conversation": True}
    nodes = (
        node("a2", "u1", "assistant", "Take the night train.", None)
        | {"root": {"id": "root", "parent": None, "message": None}}
        | node("profile", "root", "user", "The user is a pilot.", None, metadata=hidden)
        | node("u1", "profile", "user", "How do I get to Oslo?")
        | node("a1", "u1", "assistant", "Swim.", MARCH_4 + 1)
    )
    return {"title": "Oslo", "id": name, "mapping": nodes, "current_node": "a2", **extra}


def claude():
    blocks = [{"type": "thinking", "thinking": "Hmm."}, {"type": "text", "text": "Use rye."}]
    when = "2021-03-04T09:30:00Z"
    messages = [
        {"uuid": "3", "sender": "human", "text": "Thanks!", "created_at": "2021-03-04T09:31:00Z"},
        {"uuid": "2", "sender": "assistant", "text": "", "content": blocks, "created_at": when},
        {"uuid": "1", "sender": "human", "text": "Which flour for crème?", "created_at": when},
    ]
    return {"uuid": "k1", "name": "Bread", "chat_messages": messages}


def mem0():
    memory = {"id": "m1", "memory": "Likes kayaks", "created_at": "2021-03-04T01:30:00-08:00"}
    return {"results": [{**memory, "user_id": "ana"}]}


def document(value):
    return json.dumps(value, indent=2).encode()


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def load(memory, data, **options):
    return memory.import_file(io.BytesIO(data), **options)


def exported(memory, format="jsonl"):
    memory.export(stream := io.BytesIO(), format=format)
    return stream.getvalue()


def listed(memory):
    return [trace.text for trace in reversed(memory.memories().memories)]
