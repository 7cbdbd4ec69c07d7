"""A loopback server that stands for one pull request on GitHub, OpenAI and Anthropic."""

import json
from datetime import UTC, datetime

from support.loopback import Service

CLEAN = {"summary": "Fine.", "findings": [], "unknowns": []}
BOT = {"login": "github-actions[bot]"}


def changed(name, *lines, **more):
    patch = f"@@ -9,0 +10,{len(lines)} @@" + "".join(f"\n+{line}" for line in lines)
    file = {
        "filename": name,
        "status": "modified",
        "sha": "1",
        "additions": len(lines),
        "deletions": 0,
    }
    return file | ({"patch": patch} if lines else {}) | more


class World(Service):
    def __init__(self):
        self.pull = {"number": 7, "state": "open", "draft": False, "title": "Add", "body": None}
        self.pull |= {"head": {"sha": "a" * 40}, "base": {"ref": "main", "sha": "b" * 40}}
        self.pull["updated_at"], self.other_pulls = datetime.now(UTC).isoformat(), []
        self.files, self.comments, self.statuses = [changed("a.py", "x = 1")], [], []
        self.runs = [{"id": 1, "name": "tests", "conclusion": "success"}]
        self.says, self.ending, self.unlisted = json.dumps(CLEAN), None, 0
        self.before = lambda call: None
        """Sees each call first, and may answer it."""

    @property
    def questions(self):
        return [json.dumps(call.body) for call in self.calls if call.path.startswith("/v1/")]

    def answer(self, call):
        if early := self.before(call):
            return early
        if call.path == "/v1/chat/completions":
            assert call.headers["Authorization"] == "Bearer model-key"
            message = {"role": "assistant", "content": self.says}
            return 200, {"choices": [{"message": message, "finish_reason": self.ending or "stop"}]}
        if call.path == "/v1/messages":
            key = call.headers["x-api-key"] or call.headers["Authorization"]
            assert key.endswith("model-key") and call.body["max_tokens"]
            content = [{"type": "text", "text": self.says}]
            return 200, {"content": content, "stop_reason": self.ending or "end_turn"}
        path, token = call.path.removeprefix("/repos/acme/shop/"), call.headers["Authorization"]
        if call.method != "GET":
            return self.write(call, path) if "writes" in token else (403, {"message": "Read only"})
        head = self.pull["head"]["sha"]
        lists = {
            "pulls": ([self.pull, *self.other_pulls],),
            **{f"issues/{pull['number']}/comments": ([],) for pull in self.other_pulls},
            "pulls/7/files": (self.files,),
            "issues/7/comments": (self.comments,),
            f"commits/{head}/check-runs": (self.runs, "check_runs"),
            f"commits/{head}/status": (self.statuses, "statuses"),
        }
        single = {
            "pulls/7": self.pull | {"changed_files": len(self.files) + self.unlisted},
            "contents/old.py": {"sha": "1"},
        }
        if path in lists:
            return self.page(call, *lists[path])
        return (200, single[path]) if path in single else (404, {"message": "Not Found"})

    def write(self, call, path):
        now = {"updated_at": datetime.now(UTC).isoformat()}
        if path == "issues/7/comments":
            self.comments.append({"id": len(self.comments) + 1, "user": BOT, **call.body, **now})
            return 201, self.comments[-1]
        comment = next(c for c in self.comments if path == f"issues/comments/{c['id']}")
        if call.method == "DELETE":
            self.comments.remove(comment)
            return 204, b""
        assert len(call.body["body"]) <= 65_536
        comment |= call.body | now
        return 200, comment
