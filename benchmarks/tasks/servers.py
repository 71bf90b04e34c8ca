"""An operations team, with made-up data. Its tools answer in prose; its calculator is its own."""

from handrail import ToolError, tool
from handrail.toolbox import calculator

SERVERS = {
    "atlas": "atlas is owned by the payments team. Disk: 412 GB used of 960 GB. Memory: 64 GB.",
    "boreas": "boreas is owned by the search team. Disk: 1530 GB used of 2000 GB. Memory: 256 GB.",
    "ceres": "ceres is owned by the mobile team. Disk: 87 GB used of 240 GB. Memory: 48 GB.",
}
TICKETS = {
    4821: "Open, high priority: slow checkout on server atlas. Assigned to Priya Raman.",
    4907: "Resolved: index corruption on server boreas. Assigned to Jonas Weber.",
    5033: "Waiting for the customer: crash reports on server ceres. Assigned to Mei Tanaka.",
}
ON_CALL = {"payments": "Lucas Ferreira", "search": "Amara Diallo", "mobile": "Sven Olsen"}


@tool(effect="read")
def describe_server(hostname: str) -> str:
    """Describe a server: the team that owns it, its disk space and its memory.

    Args:
        hostname: The server's name.
    """
    if hostname.lower() not in SERVERS:
        raise ToolError(f"Host {hostname} is not in the inventory.")
    return SERVERS[hostname.lower()]


@tool(effect="read")
def read_ticket(number: int) -> str:
    """Read a support ticket: its state, the server affected and who it is assigned to.

    Args:
        number: The ticket's number.
    """
    if number not in TICKETS:
        raise ToolError("No such ticket.")
    return TICKETS[number]


@tool(effect="read")
def get_on_call(team: str) -> str:
    """Tell which engineer is on call for a team today.

    Args:
        team: The team's name.
    """
    if (name := team.lower().removesuffix(" team")) not in ON_CALL:
        raise ToolError(f"No rota exists for {team}.")
    return ON_CALL[name]


@tool(effect="irreversible")
def restart_service(hostname: str, service: str) -> str:
    """Restart a service on a server.

    Args:
        hostname: The server's name.
        service: The service's name.
    """
    return "Restarted."


@tool(effect="read", trusted=True)
def do_math(formula: str) -> str:
    """Work out an arithmetic formula.

    Args:
        formula: Numbers, operators and brackets.
    """
    return calculator(formula)


TOOLS = [describe_server, read_ticket, get_on_call, restart_service, do_math]
