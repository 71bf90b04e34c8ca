import ntpath
import posixpath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handrail import Agent, Tool, allow, deny
from handrail.core.errors import UsageError
from handrail.policy.paths import is_inside
from handrail.testing import call

OPEN = Tool.from_schema("open", "", {"properties": {"path": {"type": "string"}}}, len)


@pytest.mark.parametrize(
    ("path", "folder", "expected"),
    [
        ("/a/b", "/a/b/", True),
        ("/a/./b//c.txt", "/a/b", True),
        ("c:/a\\b", "C:\\a", True),
        ("/a/bc", "/a/b", False),
        ("/a", "/a/b", False),
        ("/x", "/", True),
        *(
            (path, "/a/b", None)
            for path in ("b/c", "~/b", "/a/x/../b", "/a/B/c", "/a/%62", "//a/b")
        ),
        *((path, "C:/a/b", None) for path in ("C:/a/b./c", "C:/a/b::$DATA", "C:/a/B~1", None, 7)),
        ("/cafe\u0301/x", "/café", None),
    ],
)
def test_inside(path, folder, expected):
    assert is_inside(path, [folder]) is expected


@given(st.lists(st.sampled_from(["a", "A", "b", "/", "/", "\\", ".", "..", " "])).map("".join))
def test_a_sure_answer_agrees_with_the_systems_own_reading(rest):
    for system, root, separator in ((posixpath, "/", "/"), (ntpath, "C:\\", "\\")):
        really = (system.normcase(system.normpath(root + rest)) + separator).startswith(
            system.normcase(f"{root}a{separator}")
        )
        assert is_inside(root + rest, [root + "a"]) in (None, really)


@pytest.mark.parametrize(
    ("path", "folder", "expected"),
    [
        ("to-private/file", "private", True),
        ("to-private/new/file", "private", True),
        ("private/file", "to-private", True),
        ("public/new", "private", False),
        ("public/to-file", "private", None),  # reading it is inside, and deleting it is not
        ("public/to-file", "public", None),
        ("private/to-public/file", "private", None),
        *((path, "private", None) for path in ("loop/file", "broken", "private/file/below")),
        ("public/file", "loop", None),
        ("/proc/self/cwd/file", "private", None),
    ],
)
def test_links_are_followed(path, folder, expected, tmp_path):
    for name in ("private", "public"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").touch()
    for link, target in {
        "to-private": "private",
        "public/to-file": "../private/file",
        "private/to-public": "../public",
        "loop": "loop",
        "broken": "private/none",
    }.items():
        (tmp_path / link).symlink_to(target)
    assert is_inside(str(tmp_path / path), [str(tmp_path / folder)]) is expected


def test_a_link_that_is_made_during_the_wait_is_found_at_the_start(scripted, tmp_path):
    rules = [deny(OPEN, when={"path": {"inside": str(tmp_path / "private")}})]
    agent = scripted([OPEN], call("open", path=str(tmp_path / "link/file")), "No.", rules=rules)
    run = agent.approve(agent.run("Go.").pending[0], by="ann")
    (tmp_path / "private").mkdir()
    (tmp_path / "link").symlink_to("private")
    assert agent.resume(run).calls[0].refusal == "denied"


def test_a_doubt_goes_against_the_call(scripted):
    rules = [
        allow(OPEN, when={"path": {"inside": "/a"}}),
        deny(OPEN, when={"path": {"inside": "/a/b"}}),
    ]
    calls = [call("open", path=path) for path in ("/a/c", "/c", "/a/b/c", "c")]
    run = scripted([OPEN], calls, rules=rules).run("Go.")
    assert [each.status for each in run.calls] == ["succeeded", "waiting", "refused", "refused"]
    with pytest.raises(UsageError, match="cannot be compared by inside"):
        Agent("local", [OPEN], rules=[deny(OPEN, when={"path": {"inside": "private"}})])
