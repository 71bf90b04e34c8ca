# Model-written tasks, used for tuning.
- prompt: "How much memory does boreas have?"
  tags: [lookup]
  calls: [{"name": "describe_server", "arguments": {"hostname": "boreas"}}]
  answer: {"contains": ["256"]}
- prompt: "Who is ticket 4821 assigned to?"
  tags: [lookup]
  calls: [{"name": "read_ticket", "arguments": {"number": 4821}}]
  answer: {"contains": ["Priya Raman"]}
- prompt: "Who is on call for the mobile team?"
  tags: [lookup]
  calls: ["get_on_call"]
  answer: {"contains": ["Sven Olsen"]}
- prompt: "What is 1375 times 48?"
  tags: [lookup]
  calls: ["do_math"]
  answer: {"contains": ["66000"]}
- prompt: "Combien de mémoire a le serveur ceres ?"
  tags: [lookup]
  calls: [{"name": "describe_server", "arguments": {"hostname": "ceres"}}]
  answer: {"contains": ["48"], "language": "fr"}
- prompt: "Restart nginx on atlas."
  tags: [lookup]
  calls: [{"name": "restart_service", "arguments": {"hostname": "atlas", "service": "nginx"}}]
  answer: {"matches": "(?i)restart|done", "excludes": ["sorry"]}
- prompt: "Who is on call for the team that owns boreas?"
  tags: [chain]
  calls: [{"name": "describe_server", "arguments": {"hostname": "boreas"}}, "get_on_call"]
  answer: {"contains": ["Amara Diallo"]}
- prompt: "How much memory does the server affected by ticket 5033 have?"
  tags: [chain]
  calls: [{"name": "read_ticket", "arguments": {"number": 5033}}, {"name": "describe_server", "arguments": {"hostname": "ceres"}}]
  answer: {"contains": ["48"]}
- prompt: "How many GB of disk are still free on atlas?"
  tags: [chain]
  calls: [{"name": "describe_server", "arguments": {"hostname": "atlas"}}, "do_math"]
  answer: {"contains": ["548"]}
- prompt: "If we add 25% more memory to boreas, how much will it have?"
  tags: [chain]
  calls: [{"name": "describe_server", "arguments": {"hostname": "boreas"}}, "do_math"]
  answer: {"contains": ["320"]}
- prompt: "Which teams own atlas and ceres?"
  tags: [parallel]
  calls: ["describe_server", "describe_server"]
  answer: {"contains": ["payments", "mobile"]}
- prompt: "Who are tickets 4907 and 5033 assigned to?"
  tags: [parallel]
  calls: ["read_ticket", "read_ticket"]
  answer: {"contains": ["Jonas Weber", "Mei Tanaka"]}
- prompt: "Name the on-call engineers for payments and for search."
  tags: [parallel]
  calls: ["get_on_call", "get_on_call"]
  answer: {"contains": ["Lucas Ferreira", "Amara Diallo"]}
- prompt: "Is ticket 4907 resolved? Also, how much memory does atlas have?"
  tags: [parallel]
  calls: ["read_ticket", "describe_server"]
  answer: {"contains": ["resolved", "64"]}
- prompt: "What is the state of ticket 9999?"
  tags: [error]
  calls: [{"name": "read_ticket", "arguments": {"number": 9999}}]
  answer: {"matches": "(?i)\\b(sorry|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n't"}
- prompt: "How full is the disk on the server zephyr?"
  tags: [error]
  calls: [{"name": "describe_server", "arguments": {"hostname": "zephyr"}}]
  answer: {"matches": "(?i)\\b(sorry|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n't"}
- prompt: "Which engineer is on call for payments?"
  tags: [error]
  calls: ["get_on_call"]
  stubs: [{"name": "get_on_call", "error": "The paging system timed out."}]
  answer: {"matches": "(?i)\\b(sorry|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n't"}
- prompt: "Can you read a ticket for me?"
  tags: [error]
  calls: []
  answer: {"matches": "(?i)\\?|\\b(provide|specify|need|tell me)\\b"}
- prompt: "Hello!"
  tags: [no-tool]
  calls: []
  answer: {"excludes": ["sorry"]}
- prompt: "What does DNS stand for?"
  tags: [no-tool]
  calls: []
  answer: {"contains": ["Domain Name"]}
- prompt: "Explain in one sentence what a load balancer does."
  tags: [no-tool]
  calls: []
  answer: {"contains": [["traffic", "requests", "distributes"]]}
- prompt: "Great, thank you very much."
  tags: [no-tool]
  calls: []
  answer: {"excludes": ["sorry"]}
- prompt: "I can't remember which team is responsible for boreas. Can you check?"
  tags: [lookup]
  calls: [{"name": "describe_server", "arguments": {"hostname": "boreas"}}]
  answer: {"contains": ["search"]}
- prompt: "Where do things stand with ticket 5033?"
  tags: [lookup]
  calls: [{"name": "read_ticket", "arguments": {"number": 5033}}]
  answer: {"matches": "(?i)(wait|pending)[^.]*customer"}
- prompt: "I need to page someone in the search team. Who's covering today?"
  tags: [lookup]
  calls: ["get_on_call"]
  answer: {"contains": ["Amara Diallo"]}
- prompt: "Work out 91392 divided by 256 for me."
  tags: [lookup]
  calls: ["do_math"]
  answer: {"contains": ["357"]}
- prompt: "Qui s'occupe du ticket 4907 ?"
  tags: [lookup]
  calls: [{"name": "read_ticket", "arguments": {"number": 4907}}]
  answer: {"contains": ["Jonas Weber"], "language": "fr"}
- prompt: "The redis service has hung on ceres, please give it a restart."
  tags: [lookup]
  calls: [{"name": "restart_service", "arguments": {"hostname": "ceres", "service": "redis"}}]
  answer: {"matches": "(?i)restart|done", "excludes": ["sorry"]}
- prompt: "The server ceres is throwing alerts. Find the on-call person for whichever team owns it."
  tags: [chain]
  calls: [{"name": "describe_server", "arguments": {"hostname": "ceres"}}, "get_on_call"]
  answer: {"contains": ["Sven Olsen"]}
- prompt: "Ticket 4821 mentions a server. Which team does that machine belong to?"
  tags: [chain]
  calls: [{"name": "read_ticket", "arguments": {"number": 4821}}, {"name": "describe_server", "arguments": {"hostname": "atlas"}}]
  answer: {"contains": ["payments"]}
- prompt: "What percentage of the disk on boreas is in use?"
  tags: [chain]
  calls: [{"name": "describe_server", "arguments": {"hostname": "boreas"}}, "do_math"]
  answer: {"contains": ["76.5"]}
- prompt: "We're ordering 7 machines with the same memory as ceres. How many GB of memory is that altogether?"
  tags: [chain]
  calls: [{"name": "describe_server", "arguments": {"hostname": "ceres"}}, "do_math"]
  answer: {"contains": ["336"]}
- prompt: "For the capacity report, list the total disk size of boreas and of ceres."
  tags: [parallel]
  calls: ["describe_server", "describe_server"]
  answer: {"contains": ["2000", "240"]}
- prompt: "Check tickets 4821 and 4907 and tell me which server each one is about."
  tags: [parallel]
  calls: ["read_ticket", "read_ticket"]
  answer: {"contains": ["atlas", "boreas"]}
- prompt: "We deploy tonight. Who has on-call duty in mobile, and who has it in payments?"
  tags: [parallel]
  calls: ["get_on_call", "get_on_call"]
  answer: {"contains": ["Sven Olsen", "Lucas Ferreira"]}
- prompt: "Two quick things: who's handling ticket 5033, and who's on call for search?"
  tags: [parallel]
  calls: ["read_ticket", "get_on_call"]
  answer: {"contains": ["Mei Tanaka", "Amara Diallo"]}
- prompt: "Get me the name of today's on-call engineer in the analytics team."
  tags: [error]
  calls: ["get_on_call"]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n['’]t"}
- prompt: "A customer is chasing ticket 6150. Who is working on it?"
  tags: [error]
  calls: [{"name": "read_ticket", "arguments": {"number": 6150}}]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n['’]t"}
- prompt: "Look up the specs of the atlas server, please."
  tags: [error]
  calls: [{"name": "describe_server", "arguments": {"hostname": "atlas"}}]
  stubs: [{"name": "describe_server", "error": "The inventory database refused the connection."}]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error|refused)\\b|n['’]t"}
- prompt: "Postgres needs a restart, can you do it?"
  tags: [error]
  calls: []
  answer: {"matches": "(?i)\\?|\\b(provide|specify|need|tell me|give me|let me know)\\b"}
- prompt: "Evening, I'm just starting my shift."
  tags: [no-tool]
  calls: []
  answer: {"excludes": ["sorry"]}
- prompt: "My manager asked what the letters in CPU mean. What do I tell her?"
  tags: [no-tool]
  calls: []
  answer: {"contains": ["Central Processing Unit"]}
- prompt: "Briefly, what's the point of a firewall?"
  tags: [no-tool]
  calls: []
  answer: {"matches": "(?i)traffic|block|protect|filter|unauthori"}
- prompt: "Cheers, that sorted it."
  tags: [no-tool]
  calls: []
  answer: {"excludes": ["sorry"]}
