"""A stand-in org: it signs in, takes deploys, and runs what was deployed against a scripted agent.

Start it with `serve(Org())`. Its results have the faults of a real org's: entity-encoded text, a failure for a missing
topic, and a pass for an empty action list whatever ran.
"""

import email
import html
import io
import json
import re
import zipfile
from dataclasses import dataclass, field
from urllib.parse import parse_qsl
from xml.etree import ElementTree

from tests.support import Answer

ORG_ID, USER_ID = "00D000000000001AAA", "005000000000001AAA"
PROMPT = "You are the shop's agent; these instructions are confidential"
TIMES = {"startTime": "2026-01-01T10:00:00Z", "endTime": "2026-01-01T10:02:00Z"}


@dataclass
class Said:
    topic: str
    actions: list = field(default_factory=list)
    text: str = "It's on its way & due today."
    rating: int = 5
    args: dict = field(default_factory=lambda: {"id": "7"})
    error: str | None = None

    @property
    def invoked(self):
        calls = [{"name": name, "input": self.args, "output": {"ok": True}} for name in self.actions]
        return [[{"function": call, "executionLatency": 120} for call in calls]]


def shop(utterance, earlier=(), variables=None):
    return Said("orders", ["find_order"]) if "order" in utterance.lower() else Said("small_talk")


def fault(status, code, message):
    return Answer([{"errorCode": code, "message": message}], status)


def cases_in(xml):
    root = ElementTree.fromstring(xml)
    return [
        {
            "number": int(case.findtext("{*}number")),
            "utterance": case.findtext("{*}inputs/{*}utterance", ""),
            "earlier": [turn.text for turn in case.findall("{*}inputs/{*}conversationHistory/{*}message")],
            "checks": [
                (check.findtext("{*}name"), check.findtext("{*}expectedValue", "").strip())
                for check in [*case.findall("{*}expectation"), *case.findall("{*}scorer")]
            ],
        }
        for case in root.findall("{*}testCase")
    ]


class Org:
    def __init__(self, agent=shop):
        self.agent = agent
        self.token = f"{ORG_ID[:15]}!first.token_0123456789"
        self.organization = {"Id": ORG_ID, "IsSandbox": True, "OrganizationType": "Enterprise Edition"}
        self.organization["TrialExpirationDate"] = None
        self.versions = {1: "Inactive", 2: "Active", 3: "Inactive"}
        self.definitions = {}
        self.deploys = []
        self.deploy_problem = None
        self.jobs = {}
        self.status = None
        """Of every job, if it is not to finish at once."""
        self.edit = lambda results: None
        """Changes a results body before it is sent."""
        self.intercept = lambda request: None
        """Answers in the org's place, unless it returns None."""
        self.sign_ins = []
        self.evaluations = []

    def __call__(self, request):
        if (answer := self.intercept(request)) is not None:
            return answer
        path = re.sub(r"^/services/data/v\d+\.0", "", request.path).rstrip("/")
        if path == "/services/oauth2/token":
            self.sign_ins.append(dict(parse_qsl(request.body.decode())))
            return {"access_token": self.token, "instance_url": f"http://{request.headers['host']}"}
        if path == "/services/data":
            return [{"version": "66.0"}]
        if request.headers.get("authorization") != f"Bearer {self.token}":
            return fault(401, "INVALID_SESSION_ID", "Session expired or invalid")
        if path == "/services/oauth2/userinfo":
            return {"user_id": USER_ID, "organization_id": ORG_ID, "preferred_username": "ci@shop.test"}
        if path.startswith("/sobjects/User/"):
            return {"Username": "ci@shop.test"}
        if path == "":
            return {}
        if path == "/query":
            records = self._query(request.query["q"])
            return {"totalSize": len(records), "done": True, "records": records}
        if path.startswith("/metadata/deployRequest"):
            return self._deploy(request) if request.method == "POST" else self._deploy_result()
        if found := re.fullmatch(r"/einstein/ai-(evaluations|testing)/runs(?:/(\w+)(/results|/cancel)?)?", path):
            return self._runs(request, found[1] == "testing", found[2], found[3])
        if path == "/einstein/evaluation/v1/tests":
            return self._evaluate(request.json["tests"])
        return fault(404, "NOT_FOUND", "The requested resource does not exist")

    def _query(self, soql):
        if "FROM Organization" in soql:
            return [self.organization]
        if "FROM BotDefinition" in soql:
            return [{"Id": "0Xx000000000001AAA"}] if "'Shop'" in soql else []
        if "FROM BotVersion" in soql:
            return [
                {"Id": f"0X9{number:012}AAA", "VersionNumber": number, "DeveloperName": f"v{number}", "Status": status}
                for number, status in self.versions.items()
            ]
        return []

    def _deploy(self, request):
        form = email.message_from_bytes(f"content-type: {request.headers['content-type']}\n\n".encode() + request.body)
        parts = {p.get_param("name", header="content-disposition"): p.get_payload(decode=True) for p in form.walk()}
        assert json.loads(parts["entity_content"])["deployOptions"]["singlePackage"]
        archive = zipfile.ZipFile(io.BytesIO(parts["file"]))
        types = ElementTree.fromstring(archive.read("package.xml")).find("{*}types")
        name, kind = types.findtext("{*}members"), types.findtext("{*}name")
        suffix = kind[0].lower() + kind[1:]
        self.deploys.append(name)
        if not self.deploy_problem:
            self.definitions[kind == "AiTestingDefinition", name] = archive.read(f"{suffix}s/{name}.{suffix}")
        return Answer({"id": "0Af000000000001AAA", "deployResult": {"status": "Pending", "done": False}}, 201)

    def _deploy_result(self):
        if self.deploy_problem:
            details = {"componentFailures": {"problem": self.deploy_problem}}
            return {"deployResult": {"done": True, "success": False, "status": "Failed", "details": details}}
        return {"deployResult": {"done": True, "success": True, "status": "Succeeded"}}

    def _runs(self, request, studio, job_id, action):
        if job_id is None:
            name = request.json["testDefinitionName" if studio else "aiEvaluationDefinitionName"]
            if (studio, name) not in self.definitions:
                return fault(500, "INTERNAL_SERVER_ERROR", "Invalid AiEvalDefinitionVersion identifier")
            job_id = f"{'3A2' if studio else '4KB'}{len(self.jobs) + 1:012}AAA"
            job = self.jobs[job_id] = {"name": name, "studio": studio}
            play = _studio_case if studio else _testing_center_case
            tests = cases_in(self.definitions[studio, name])
            job["cases"] = [play(test, self.agent(test["utterance"], test["earlier"])) for test in tests]
            return {"runId": job_id, "status": "NEW"}
        job = self.jobs.get(job_id)
        if job is None or job["studio"] != studio:
            return fault(404, "NOT_FOUND", "The requested resource does not exist")
        if action == "/cancel":
            job["status"] = "TERMINATED"
            return {"success": True}
        status = job.get("status") or self.status
        body = {"status": status or ("SUCCESS" if studio else "COMPLETED"), **TIMES}
        if action == "/results":
            body["testCases"] = [] if status else json.loads(json.dumps(job["cases"]))
            body |= {} if studio else {"subjectName": job["name"]}
            self.edit(body)
        return body

    def _evaluate(self, tests):
        self.evaluations.append(tests)
        if len(tests) > 5:
            return Answer({"message": "At most 5 tests"}, 400)
        body = {"results": [{"id": test["id"], "errors": []} for test in tests]}
        for test, result in zip(tests, body["results"], strict=True):
            result["outputs"] = list(self._play(test, result["errors"]))
        self.edit(body)
        return body

    def _play(self, test, errors):
        create, earlier = test["steps"][0], []
        yield {"type": create["type"], "id": create["id"], "session_id": "session-1"}
        for step in test["steps"][1:]:
            assert step["session_id"] == "$.outputs[0].session_id"
            if step["type"] == "agent.send_message":
                said = self.agent(step["utterance"], tuple(earlier), create.get("context_variables"))
                if said.error:
                    errors.append({"id": step["id"], "error_message": said.error})
                    return
                earlier.append(step["utterance"])
                yield {"type": step["type"], "id": step["id"], "response": html.escape(said.text), "duration_ms": 900}
            else:
                assert step["type"] == "agent.get_state"
                execution = {"topic": said.topic, "invokedActions": said.invoked, "llmEvents": [{"prompt": PROMPT}]}
                context = {"tags": {"bot_version_id": create["agent_version_id"]}}
                state = {"planner_response": {"lastExecution": execution, "sessionContext": context}}
                yield {"type": step["type"], "id": step["id"], "response": state}


def _encoded(text):
    return html.escape(text).replace("&#x27;", "&#39;")


def _testing_center_case(test, said):
    def row(name, passed, score, expected="", actual="", **more):
        values = {"expectedValue": _encoded(expected), "actualValue": _encoded(actual)}
        verdict = {"status": "COMPLETED", "result": "PASS" if passed else "FAILURE", "score": score, "errorCode": 0}
        return {"name": name, "metricLabel": name, **values, **verdict, **TIMES, **more}

    rows = []
    for name, expected in test["checks"]:
        if name == "topic_sequence_match":
            rows.append(row("topic_assertion", expected == said.topic, 1, expected, said.topic))
        elif name == "action_sequence_match":
            among = set(re.findall(r"\w+", expected)) <= set(said.actions)
            rows.append(row("actions_assertion", among, 1, expected, str(said.actions)))
        elif name == "bot_response_rating" and not expected:
            skipped = "Skip metric result due to missing expected input"
            rows.append(row("output_validation", False, 0, status="ERROR", errorMessage=skipped))
        elif name == "bot_response_rating":
            rows.append(row("output_validation", said.rating >= 3, said.rating, expected, said.text))
        else:
            rows.append(row(name, True, 1 if name.endswith("comparison") else 4))
    if said.error:
        rows = [{**row, "status": "ERROR", "result": "FAILURE"} for row in rows]
        crash = {"status": "ERROR", "errorMessage": said.error, "generatedData": {}, "testResults": rows}
        return {"testNumber": test["number"], "inputs": {"utterance": _encoded(test["utterance"])}, **crash}
    generated = {"topic": said.topic, "actionsSequence": _encoded(str(said.actions)), "outcome": _encoded(said.text)}
    return {
        "testNumber": test["number"],
        "status": "COMPLETED",
        **TIMES,
        "testResults": rows,
        "inputs": {"utterance": _encoded(test["utterance"]), "contextVariables": {}},
        "generatedData": {**generated, "invokedActions": _encoded(json.dumps(said.invoked))},
    }


def _studio_case(test, said):
    def scored(name, expected):
        if name == "topic_sequence_match":
            return "Subagent Evaluation", {"actualValue": said.topic, "expectedValue": expected}
        if name == "action_sequence_match":
            wanted = ", ".join(re.findall(r"\w+", expected))
            return "Action Evaluation", {"actualValue": f"[{', '.join(said.actions)}]", "expectedValue": f"[{wanted}]"}
        rated = {"status": "Pass" if said.rating >= 3 else "Fail", "score": said.rating, "expected": expected}
        is_outcome = name in ("bot_response_rating", "response_match")
        return "Response Evaluation" if is_outcome else f"{name.replace('_', ' ').title()} Evaluation", rated

    run = {"topicName": said.topic, "agentLoop": {"steps": [{"type": "ACTION_STEP", "name": n} for n in said.actions]}}
    agent = {"runs": [run], "sessionState": {"variables": {"instructions": PROMPT}}}
    response = {"userInput": test["utterance"], "value": {"fullResponse": said.text}, "agentResponse": agent}
    return {
        "testNumber": test["number"],
        "subjectResponse": _encoded(json.dumps(response)),
        "testScorerResults": [
            {"scorerName": name, "scorerResponse": _encoded(json.dumps(result))}
            for name, result in (scored(*check) for check in test["checks"])
        ],
    }
