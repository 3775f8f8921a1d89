"""What the swarm's agents deliver for the sample project, as results: for a `--fake` script or for `finish`."""

from tests.rigs.sample import adds

PASS = {"outcome": "pass", "summary": "Sound.", "output": {"issues": []}}


def request(name="two"):
    return {"id": name, "title": "More numbers", "graph": "swarm"}


def asks(question):
    return {"summary": "One thing is open.", "output": {"question": question}}


def spec(name="two", **more):
    sections = {
        "title": f"Add {name}()",
        "problem": "one.py is the only number.",
        "solution": f"{name}() returns 2.",
        "user_stories": [f"A caller gets 2 from {name}()."],
        "implementation_decisions": ["A module of its own."],
        "testing": "A unit test.",
        "out_of_scope": ["Larger numbers."],
    }
    return {"summary": "The spec is whole.", "output": sections | more}


def plan(*files, summary="Add it, with a test.", review=None):
    wanted = {"needed": True, "reason": review} if review else {"needed": False}
    return {"summary": summary, "output": {"files": list(files or ("two.py", "test_two.py")), "review": wanted}}


def sends_back(fault):
    return {"outcome": "needs_revision", "summary": fault, "output": {"issues": [fault]}}


def answers(**nodes):
    return {"specify": [spec()], "plan": [plan()], "implement": [adds("two")], "review": [PASS]} | nodes
