"""git's smart HTTP. Git itself packs and unpacks; refs are listed and moved here, under GitHub's rules."""

import os

from tests.rigs.github import refs
from tests.rigs.github.model import Refusal
from tests.rigs.github.traffic import Response

ZERO = "0" * 40
FLUSH = b"0000"
PUSH_ABILITIES = "report-status delete-refs side-band-64k quiet atomic ofs-delta object-format=sha1"
FETCH_ABILITIES = ("version 2", "ls-refs", "fetch=shallow wait-for-done filter", "object-format=sha1")
UNPACK_LIMIT = 100


def packet(data):
    data = os.fsencode(data)
    return b"%04x%s" % (len(data) + 4, data)


def packets(lines):
    return b"".join(packet(f"{line}\n") for line in lines) + FLUSH


def unpacket(data):
    """The lines up to the first flush, and the bytes after it."""
    lines, at = [], 0
    while size := int(data[at : at + 4] or b"0", 16):
        lines.append(os.fsdecode(data[at + 4 : at + size]).rstrip("\n"))
        at += max(size, 4)
    return lines, data[at + 4 :]


def _commands(body):
    lines, pack = unpacket(body)
    lines = [line.partition("\0") for line in lines if not line.startswith("shallow ")]
    commands = [[None if word == ZERO else word for word in line[0].split(" ")] for line in lines]
    return commands, lines[0][2].split() if lines else [], pack


def describe(request):
    request.kind, request.line = "git", "git refs"
    if request.path.endswith("/git-receive-pack") and (commands := _commands(request.body)[0]):
        request.line, request.is_write = "git push " + " ".join(ref for _, _, ref in commands), True
    elif request.path.endswith("/git-upload-pack") and b"command=ls-refs" not in request.body[:32]:
        request.line = "git fetch"


def serve(world, request, secret):
    service = request.query.get("service") or request.path.rpartition("/")[2]
    try:
        with world.lock:
            token = _admit(world, service, secret)
            if service == "git-receive-pack":
                body = _receive(world, token, request.body) if request.method == "POST" else _push_refs(world)
        if service == "git-upload-pack":
            body = _upload(world, request)
    except Refusal as refusal:
        return Response(refusal.status, refusal.message.encode(), {"Content-Type": "text/plain"} | refusal.headers)
    kind = "result" if request.method == "POST" else "advertisement"
    return Response(200, body, {"Content-Type": f"application/x-{service}-{kind}"})


def _admit(world, service, secret):
    if service not in ("git-upload-pack", "git-receive-pack"):
        raise Refusal(404, "Not Found")
    if secret is None and service == "git-upload-pack" and not world.settings.private:
        return None
    try:
        token = world.access.authenticate(secret)
    except Refusal:
        raise Refusal(401, "Invalid username or token.", headers={"WWW-Authenticate": 'Basic realm="GitHub"'}) from None
    if world.settings.private and not (token.allows("contents") and (token.account.is_bot or token.account.role)):
        raise Refusal(404, "Repository not found.")
    if service == "git-receive-pack" and not token.can_push:
        raise Refusal(403, f"Permission to {world.full_name}.git denied to {token.account.login}.")
    return token


def _upload(world, request):
    protocol = request.headers.get("Git-Protocol", "")
    if "version=2" in protocol and request.method == "GET":
        return packets(["# service=git-upload-pack"]) + packets(FETCH_ABILITIES)
    if "version=2" in protocol and request.line == "git refs":
        return _list_refs(world, unpacket(request.body)[0])
    listing = ["--advertise-refs"] if request.method == "GET" else []
    arguments = ["upload-pack", "--stateless-rpc", *listing, "."]
    done = world.git.git(*arguments, stdin=request.body, env={"GIT_PROTOCOL": protocol}, check=False)
    return (packets(["# service=git-upload-pack"]) if listing else b"") + done.stdout


def _list_refs(world, arguments):
    prefixes = tuple(line.removeprefix("ref-prefix ") for line in arguments if line.startswith("ref-prefix "))
    target = f" symref-target:refs/heads/{world.default_branch}" if "symrefs" in arguments else ""
    with world.lock:
        rows = [("HEAD", world.tip(world.default_branch), target)]
        rows += [(ref, sha, "") for ref, sha in sorted(world.git.refs.items())]
    return packets(f"{sha} {ref}{more}" for ref, sha, more in rows if sha and ref.startswith(prefixes or ""))


def _push_refs(world):
    lines = [f"{sha} {ref}" for ref, sha in sorted(world.git.refs.items()) if not ref.startswith("refs/pull/")]
    first, *rest = lines or [f"{ZERO} capabilities^{{}}"]
    return packets(["# service=git-receive-pack"]) + packets([f"{first}\0{PUSH_ABILITIES}", *rest])


def _receive(world, token, body):
    commands, abilities, pack = _commands(body)
    if not commands:
        return b""  # git's probe before a large push
    arriving = [new for _, new, _ in commands if new and not world.git.kind(new)]
    damage = _store(world, pack)
    refused = {ref: "failed" if damage else _objection(world, token, old, new, ref) for old, new, ref in commands}
    said = damage or "".join(_explain(world, token, ref, new) for _, new, ref in commands if refused[ref])
    if "atomic" in abilities and any(refused.values()):
        refused = {ref: why or "atomic transaction failed" for ref, why in refused.items()}
    for _, new, ref in commands:
        if not refused[ref]:
            refs.move(world, token, ref, new)
    if all(refused.values()):
        for commit in arriving:  # a refused push's objects never leave quarantine
            world.git.forget(commit)
    lines = [f"ng {ref} {why}" if why else f"ok {ref}" for ref, why in refused.items()]
    report = packets(["unpack index-pack failed" if damage else "unpack ok", *lines])
    if "side-band-64k" not in abilities:
        return report
    bands = [b"\2" + said.encode()[:60_000]] if said else []
    bands += [b"\1" + report[at : at + 60_000] for at in range(0, len(report), 60_000)]
    return b"".join(map(packet, bands)) + FLUSH


def _store(world, pack):
    """Take in a pack, with git's checks of its objects and their links. Returns git's complaint."""
    if not (count := int.from_bytes(pack[8:12])):
        return ""
    command = ["unpack-objects", "-q"] if count < UNPACK_LIMIT else ["index-pack", "--stdin", "--fix-thin"]
    done = world.git.git(*command, "--strict", stdin=pack, check=False)
    return done.stderr.decode(errors="replace") if done.returncode else ""


def _objection(world, token, old, new, ref):
    if new and not world.git.kind(new):
        return "missing necessary objects"
    if (current := world.git.refs.get(ref)) != old:
        if current and old:
            return f"cannot lock ref '{ref}': is at {current} but expected {old}"
        return f"cannot lock ref '{ref}': " + ("reference already exists" if current else "unable to resolve reference")
    return refs.objection(world, token, ref, new)


def _explain(world, token, ref, new):
    if (new and not world.git.kind(new)) or not (broken := refs.broken_rules(world, token, ref, new)):
        return ""
    classic = broken[0][0].classic
    heading = "GH006: Protected branch update failed" if classic else "GH013: Repository rule violations found"
    return f"error: {heading} for {ref}.\n" + "".join(f"\n- {text}\n" for _, text in broken)
