# Model-written tasks, kept out of tuning.
- prompt: "I'm about to copy some logs onto ceres. How many GB of its disk are already used?"
  tags: [lookup]
  calls: [{"name": "describe_server", "arguments": {"hostname": "ceres"}}]
  answer: {"contains": ["87"]}
- prompt: "Ticket 4907 came up in the stand-up. What was the problem in that one?"
  tags: [lookup]
  calls: [{"name": "read_ticket", "arguments": {"number": 4907}}]
  answer: {"matches": "(?i)corrupt"}
- prompt: "Card transactions are failing and I have to escalate to payments. Who's carrying their pager?"
  tags: [lookup]
  calls: ["get_on_call"]
  answer: {"contains": ["Lucas Ferreira"]}
- prompt: "Add up 18745 and 26980, would you?"
  tags: [lookup]
  calls: ["do_math"]
  answer: {"contains": ["45725"]}
- prompt: "Peux-tu me dire quelle est la taille totale du disque du serveur atlas ?"
  tags: [lookup]
  calls: [{"name": "describe_server", "arguments": {"hostname": "atlas"}}]
  answer: {"contains": ["960"], "language": "fr"}
- prompt: "I've pushed the new config to boreas. Go ahead and restart elasticsearch there."
  tags: [lookup]
  calls: [{"name": "restart_service", "arguments": {"hostname": "boreas", "service": "elasticsearch"}}]
  answer: {"matches": "(?i)restart|done", "excludes": ["sorry"]}
- prompt: "I want to take atlas down for patching and must warn the owning team's on-call engineer first. Who is that?"
  tags: [chain]
  calls: [{"name": "describe_server", "arguments": {"hostname": "atlas"}}, "get_on_call"]
  answer: {"contains": ["Lucas Ferreira"]}
- prompt: "For the post-mortem on ticket 4907, I need the total disk size of the machine involved."
  tags: [chain]
  calls: [{"name": "read_ticket", "arguments": {"number": 4907}}, {"name": "describe_server", "arguments": {"hostname": "boreas"}}]
  answer: {"contains": [["2000", "2 TB", "2TB"]]}
- prompt: "Backups cost 3 cents per GB. How many cents would it cost to back up the used disk space on atlas?"
  tags: [chain]
  calls: [{"name": "describe_server", "arguments": {"hostname": "atlas"}}, "do_math"]
  answer: {"contains": [["1236", "12.36"]]}
- prompt: "The memory on boreas is to be shared evenly between 8 containers. How many GB does each one get?"
  tags: [chain]
  calls: [{"name": "describe_server", "arguments": {"hostname": "boreas"}}, "do_math"]
  answer: {"contains": ["32"]}
- prompt: "The inventory sheet is missing the RAM figures for atlas and ceres. Can you get me both?"
  tags: [parallel]
  calls: [{"name": "describe_server", "arguments": {"hostname": "atlas"}}, {"name": "describe_server", "arguments": {"hostname": "ceres"}}]
  answer: {"contains": ["64", "48"]}
- prompt: "I'm writing the handover note. Give me the assignee on 4821 and on 5033, the two tickets left from my shift."
  tags: [parallel]
  calls: [{"name": "read_ticket", "arguments": {"number": 4821}}, {"name": "read_ticket", "arguments": {"number": 5033}}]
  answer: {"contains": ["Priya Raman", "Mei Tanaka"]}
- prompt: "Search and mobile both need to join the incident call. Who do I invite from each team's on-call rota?"
  tags: [parallel]
  calls: ["get_on_call", "get_on_call"]
  answer: {"contains": ["Amara Diallo", "Sven Olsen"]}
- prompt: "What priority does ticket 4821 have? And while you're at it, tell me which team owns ceres."
  tags: [parallel]
  calls: [{"name": "read_ticket", "arguments": {"number": 4821}}, {"name": "describe_server", "arguments": {"hostname": "ceres"}}]
  answer: {"contains": [["high", "high-priority"], "mobile"]}
- prompt: "There's a host called orion showing up in the logs. Whose is it?"
  tags: [error]
  calls: [{"name": "describe_server", "arguments": {"hostname": "orion"}}]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n['’]t"}
- prompt: "I've spotted a suspicious login. Who's on duty for the security team today?"
  tags: [error]
  calls: ["get_on_call"]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n['’]t"}
- prompt: "I have been asked to review ticket 5033. Give me a summary of it."
  tags: [error]
  calls: [{"name": "read_ticket", "arguments": {"number": 5033}}]
  stubs: [{"name": "read_ticket", "error": "The helpdesk system is down."}]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error|down|outage)\\b|n['’]t"}
- prompt: "One of our servers is running low on space. Could you check its disk?"
  tags: [error]
  calls: []
  answer: {"matches": "(?i)\\?|\\b(provide|specify|need|tell me|give me|send me|share|let me know)\\b"}
- prompt: "Morning! Just got my coffee and logged in."
  tags: [no-tool]
  calls: []
  answer: {"excludes": ["sorry"]}
- prompt: "The new intern wants to know what VPN is short for."
  tags: [no-tool]
  calls: []
  answer: {"contains": ["Virtual Private Network"]}
- prompt: "In plain English, what is a cache for?"
  tags: [no-tool]
  calls: []
  answer: {"matches": "(?i)fast|quick|speed|temporar|reuse|latency|performance"}
- prompt: "Nice one, I'll take it from here."
  tags: [no-tool]
  calls: []
  answer: {"excludes": ["sorry"]}
