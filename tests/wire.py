"""ORS by hand, for what the real clients do not let a test say."""

import json


def events(text):
    """Each event's name and data, with leading white space lost as the clients lose it."""
    found = []
    for frame in text.split("\n\n"):
        fields = [line.split(":", 1) for line in frame.split("\n") if line and line[0] != ":"]
        if fields:
            found.append((fields[0][1].strip(), "\n".join(data.lstrip() for _, data in fields[1:])))
    return found


def outcome(text):
    """A stream's result, or its error's text."""
    rest = [(name, data) for name, data in events(text) if name != "task_id"]
    if rest[-1][0] == "error":
        return rest[-1][1]
    return json.loads("".join(data for _, data in rest))


class Session:
    def __init__(self, user, environment, sid=None):
        self.user, self.environment = user, environment
        self.sid = sid or events(user.http.post("/create_session", json={}).text)[0][1]
        self.headers = {"X-Session-ID": self.sid, "X-Deployment": environment}

    def get(self, route):
        return self.user.http.get(f"/{route}", headers=self.headers)

    def post(self, route, **body):
        return self.user.http.post(f"/{route}", json=body, headers=self.headers)

    def create(self, index=0):
        self.post("create", split="train", index=index).raise_for_status()
        return self

    def call(self, name, task_id=None, **input):
        return outcome(self.post("call", name=name, input=input, task_id=task_id).text)

    def say(self, name, task_id=None, **input):
        return self.call(name, task_id, **input)["output"]["blocks"][0]["text"]

    def call_and_hang_up(self, name, **input):
        """Leave as soon as the resume token has come, and return it."""
        body = {"name": name, "input": input}
        with self.user.http.stream("POST", "/call", json=body, headers=self.headers) as response:
            return next(line for line in response.iter_lines() if line.startswith("data:"))[6:]

    def read(self):
        return self.user.get(f"episodes/{self.sid}")
