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
