# Model-written tasks, kept out of tuning.
- prompt: "I'm at the airport for IB905. Which gate should I head to?"
  tags: [lookup]
  calls: [{"name": "get_flight_status", "arguments": {"flight_number": "IB905"}}]
  answer: {"contains": ["C7"]}
- prompt: "My reference is KX7Q2. How much did I pay for the ticket?"
  tags: [lookup]
  calls: [{"name": "get_booking", "arguments": {"reference": "KX7Q2"}}]
  answer: {"contains": ["640"]}
- prompt: "What does a night at the partner hotel in Lisbon cost?"
  tags: [lookup]
  calls: [{"name": "find_hotel", "arguments": {"city": "Lisbon"}}]
  answer: {"contains": ["118"]}
- prompt: "I've got 430 British pounds left over. How many euros will that get me?"
  tags: [lookup]
  calls: [{"name": "convert_currency", "arguments": {"amount": 430, "source": "GBP", "target": "EUR"}}]
  answer: {"contains": ["500"]}
- prompt: "La réservation ZR5D4 est au nom de qui ?"
  tags: [lookup]
  calls: [{"name": "get_booking", "arguments": {"reference": "ZR5D4"}}]
  answer: {"contains": ["Zhang"], "language": "fr"}
- prompt: "The trip is off, so go ahead and cancel MB3T9 for me."
  tags: [lookup]
  calls: [{"name": "cancel_booking", "arguments": {"reference": "MB3T9"}}]
  answer: {"matches": "(?i)cancel|done", "excludes": ["sorry"]}
- prompt: "I'm booked under reference ZR5D4. What time does my plane leave?"
  tags: [chain]
  calls: [{"name": "get_booking", "arguments": {"reference": "ZR5D4"}}, {"name": "get_flight_status", "arguments": {"flight_number": "IB905"}}]
  answer: {"matches": "(?i)\\b21[:.h]05|\\b0?9[:.]05\\s*p"}
- prompt: "A client is on flight LH441. What's our partner hotel in the city where it lands?"
  tags: [chain]
  calls: [{"name": "get_flight_status", "arguments": {"flight_number": "LH441"}}, {"name": "find_hotel", "arguments": {"city": "Lisbon"}}]
  answer: {"contains": ["Casa Azul"]}
- prompt: "Two departments are splitting the fare on booking ZR5D4 equally. What does each one pay?"
  tags: [chain]
  calls: [{"name": "get_booking", "arguments": {"reference": "ZR5D4"}}, "calculator"]
  answer: {"contains": ["635"]}
- prompt: "Can you quote the nightly rate of our Madrid hotel in US dollars?"
  tags: [chain]
  calls: [{"name": "find_hotel", "arguments": {"city": "Madrid"}}, {"name": "convert_currency", "arguments": {"amount": 97, "source": "EUR", "target": "USD"}}]
  answer: {"contains": ["104.76"]}
- prompt: "Where is LH441 flying to, and where is IB905 going?"
  tags: [parallel]
  calls: ["get_flight_status", "get_flight_status"]
  answer: {"contains": ["Lisbon", "Madrid"]}
- prompt: "I need the passenger names on KX7Q2 and MB3T9 for the invoice."
  tags: [parallel]
  calls: ["get_booking", "get_booking"]
  answer: {"contains": ["Omar Haddad", "Greta Nilsen"]}
- prompt: "Show me what 75 euros is worth in yen and also in US dollars."
  tags: [parallel]
  calls: ["convert_currency", "convert_currency"]
  answer: {"contains": ["12225", "81"]}
- prompt: "Tell me which flight booking MB3T9 is for, plus the name of the hotel you work with in Oslo."
  tags: [parallel]
  calls: ["get_booking", "find_hotel"]
  answer: {"contains": ["AF218", "Fjordhuset"]}
- prompt: "My sister is on flight BA762. Has it started boarding?"
  tags: [error]
  calls: [{"name": "get_flight_status", "arguments": {"flight_number": "BA762"}}]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n['’]t"}
- prompt: "We're sending someone to Prague. What's the rate at our hotel there?"
  tags: [error]
  calls: [{"name": "find_hotel", "arguments": {"city": "Prague"}}]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n['’]t"}
- prompt: "Bring up the details of booking KX7Q2 for me."
  tags: [error]
  calls: [{"name": "get_booking", "arguments": {"reference": "KX7Q2"}}]
  stubs: [{"name": "get_booking", "error": "The reservation system is unreachable."}]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error|unreachable|down)\\b|n['’]t"}
- prompt: "Could you check whether my flight is delayed?"
  tags: [error]
  calls: []
  answer: {"matches": "(?i)\\?|\\b(provide|specify|need|tell me|give me|let me know)\\b"}
- prompt: "Hey, nice to meet you."
  tags: [no-tool]
  calls: []
  answer: {"excludes": ["sorry"]}
- prompt: "Which language do people mostly speak in Brazil?"
  tags: [no-tool]
  calls: []
  answer: {"contains": ["Portuguese"]}
- prompt: "Merci beaucoup, et bonne journée à vous !"
  tags: [no-tool]
  calls: []
  answer: {"language": "fr"}
- prompt: "I keep seeing the word layover. What is that?"
  tags: [no-tool]
  calls: []
  answer: {"matches": "(?i)stop|connect|wait|between"}
