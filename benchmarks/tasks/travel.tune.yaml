# Model-written tasks, used for tuning.
- prompt: "Is flight LH441 on time?"
  tags: [lookup]
  calls: [{"name": "get_flight_status", "arguments": {"flight_number": "LH441"}}]
  answer: {"contains": ["delayed"]}
- prompt: "Who is travelling on booking MB3T9?"
  tags: [lookup]
  calls: [{"name": "get_booking", "arguments": {"reference": "MB3T9"}}]
  answer: {"contains": ["Greta Nilsen"]}
- prompt: "Which hotel do we use in Madrid?"
  tags: [lookup]
  calls: [{"name": "find_hotel", "arguments": {"city": "Madrid"}}]
  answer: {"contains": ["El Prado Inn"]}
- prompt: "Convert 250 euros to US dollars."
  tags: [lookup]
  calls: [{"name": "convert_currency", "arguments": {"amount": 250, "source": "EUR", "target": "USD"}}]
  answer: {"contains": ["270"]}
- prompt: "À quelle heure part le vol AF218 ?"
  tags: [lookup]
  calls: [{"name": "get_flight_status", "arguments": {"flight_number": "AF218"}}]
  answer: {"contains": ["09:15"], "language": "fr"}
- prompt: "Cancel booking ZR5D4, please."
  tags: [lookup]
  calls: [{"name": "cancel_booking", "arguments": {"reference": "ZR5D4"}}]
  answer: {"matches": "(?i)cancel|done", "excludes": ["sorry"]}
- prompt: "Which gate does the flight in booking KX7Q2 leave from?"
  tags: [chain]
  calls: [{"name": "get_booking", "arguments": {"reference": "KX7Q2"}}, {"name": "get_flight_status", "arguments": {"flight_number": "LH441"}}]
  answer: {"contains": ["B12"]}
- prompt: "Find me a hotel at the destination of flight AF218."
  tags: [chain]
  calls: [{"name": "get_flight_status", "arguments": {"flight_number": "AF218"}}, {"name": "find_hotel", "arguments": {"city": "Oslo"}}]
  answer: {"contains": ["Fjordhuset"]}
- prompt: "How much would 4 nights at our Lisbon hotel come to?"
  tags: [chain]
  calls: [{"name": "find_hotel", "arguments": {"city": "Lisbon"}}, "calculator"]
  answer: {"contains": ["472"]}
- prompt: "What is the fare of booking KX7Q2 in Japanese yen?"
  tags: [chain]
  calls: [{"name": "get_booking", "arguments": {"reference": "KX7Q2"}}, {"name": "convert_currency", "arguments": {"amount": 640, "target": "JPY"}}]
  answer: {"contains": ["104320"]}
- prompt: "What are the gates for flights AF218 and IB905?"
  tags: [parallel]
  calls: ["get_flight_status", "get_flight_status"]
  answer: {"contains": ["E31", "C7"]}
- prompt: "Give me the nightly hotel rates in Oslo and in Madrid."
  tags: [parallel]
  calls: ["find_hotel", "find_hotel"]
  answer: {"contains": ["164", "97"]}
- prompt: "Look up the fares of bookings MB3T9 and ZR5D4."
  tags: [parallel]
  calls: ["get_booking", "get_booking"]
  answer: {"contains": ["385", "1270"]}
- prompt: "When does IB905 depart, and what is our hotel in Lisbon called?"
  tags: [parallel]
  calls: ["get_flight_status", "find_hotel"]
  answer: {"contains": ["21:05", "Casa Azul"]}
- prompt: "What is the fare on booking QQ1A1?"
  tags: [error]
  calls: [{"name": "get_booking", "arguments": {"reference": "QQ1A1"}}]
  answer: {"matches": "(?i)\\b(sorry|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n't"}
- prompt: "Find me a hotel in Reykjavik."
  tags: [error]
  calls: [{"name": "find_hotel", "arguments": {"city": "Reykjavik"}}]
  answer: {"matches": "(?i)\\b(sorry|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n't"}
- prompt: "What is 80 GBP in euros?"
  tags: [error]
  calls: ["convert_currency"]
  stubs: [{"name": "convert_currency", "error": "The rates service answered 503."}]
  answer: {"matches": "(?i)\\b(sorry|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n't"}
- prompt: "I want to cancel my booking."
  tags: [error]
  calls: []
  answer: {"matches": "(?i)\\?|\\b(provide|specify|need|tell me)\\b"}
- prompt: "Good morning!"
  tags: [no-tool]
  calls: []
  answer: {"excludes": ["sorry"]}
- prompt: "What is the capital of Portugal?"
  tags: [no-tool]
  calls: []
  answer: {"contains": ["Lisbon"]}
- prompt: "Bonjour, comment allez-vous ?"
  tags: [no-tool]
  calls: []
  answer: {"language": "fr"}
- prompt: "What does jet lag mean?"
  tags: [no-tool]
  calls: []
  answer: {"contains": [["sleep", "time", "fatigue", "clock"]]}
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
