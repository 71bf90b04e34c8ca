from handrail import Deferred, tool
from handrail.testing import call
from tests.support.console import reaches, start


@tool(effect="write")
def export() -> Deferred:
    return Deferred("job-17")


@tool(effect="write")
def crash() -> str:
    raise OSError


def test_a_service_finds_its_call_and_completes_it(console):
    served = console([export], call("export"), "Done.")
    owner, service = served.client(), served.client("exporter", "complete")
    run = start(owner)
    assert "under way" in owner.get(f"/ask?run={run['id']}").text
    assert "job-17" in owner.get(f"/runs/{run['id']}").text
    (job,) = service.get("/api/deferred", params={"reference": "job-17"}).json()
    path = f"/api/calls/{job['id']}/complete"
    assert owner.post(path, json={"result": "Forged."}).status_code == 403
    assert service.get(f"/api/runs/{run['id']}").status_code == 404
    assert service.post(path, json={}).status_code == 422
    exact, headers = '{"result": {"sum": 1.10}}', {"Content-Type": "application/json"}
    for _ in range(2):
        assert service.post(path, content=exact, headers=headers).status_code == 200
    assert service.post(path, json={"result": None, "error": "No."}).status_code == 409
    assert reaches(owner, run["id"], "done")["calls"][0]["result"] == '{"sum": 1.10}'


def test_a_person_settles_with_a_result(console):
    owner = console([crash], call("crash"), "Done.").client()
    run = start(owner)
    owner.post(f"/api/calls/{run['id']}-1/settle", json={"outcome": "succeeded", "result": "No. 7"})
    assert reaches(owner, run["id"], "done")["calls"][0]["result"] == "No. 7"
