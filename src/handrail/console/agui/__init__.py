"""The AG-UI protocol, through which front ends such as CopilotKit talk to an agent.

Its package is slow to import, so nothing imports these modules before the first request.
"""
