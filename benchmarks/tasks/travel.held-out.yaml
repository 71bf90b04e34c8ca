# Model-written tasks, kept out of tuning.
- prompt: "The driver is asking when LH441 takes off. What time shall I tell him?"
  tags: [lookup]
  calls: [{"name": "get_flight_status", "arguments": {"flight_number": "LH441"}}]
  answer: {"matches": "(?i)\\b16[:.h]40|\\b0?4[:.]40\\s*p"}
- prompt: "My confirmation email only shows the reference ZR5D4. What's the flight number?"
  tags: [lookup]
  calls: [{"name": "get_booking", "arguments": {"reference": "ZR5D4"}}]
  answer: {"contains": ["IB905"]}
- prompt: "I have a conference in Oslo next month. Where does the company put people up there?"
  tags: [lookup]
  calls: [{"name": "find_hotel", "arguments": {"city": "Oslo"}}]
  answer: {"contains": ["Fjordhuset"]}
- prompt: "There's a taxi receipt for 7335 yen in my expenses. Put that into euros for me."
  tags: [lookup]
  calls: [{"name": "convert_currency", "arguments": {"amount": 7335, "source": "JPY", "target": "EUR"}}]
  answer: {"contains": ["45"]}
- prompt: "Je cherche la porte d'embarquement du vol LH441, pouvez-vous m'aider ?"
  tags: [lookup]
  calls: [{"name": "get_flight_status", "arguments": {"flight_number": "LH441"}}]
  answer: {"contains": ["B12"], "language": "fr"}
- prompt: "Our client has fallen ill and won't be flying. Please cancel his reservation, KX7Q2."
  tags: [lookup]
  calls: [{"name": "cancel_booking", "arguments": {"reference": "KX7Q2"}}]
  answer: {"matches": "(?i)cancel|done", "excludes": ["sorry"]}
- prompt: "All I have is the booking code MB3T9. Which city is that passenger flying to?"
  tags: [chain]
  calls: [{"name": "get_booking", "arguments": {"reference": "MB3T9"}}, {"name": "get_flight_status", "arguments": {"flight_number": "AF218"}}]
  answer: {"contains": ["Oslo"]}
- prompt: "Once IB905 lands I'll need a room. How much is a night at your hotel in its destination city?"
  tags: [chain]
  calls: [{"name": "get_flight_status", "arguments": {"flight_number": "IB905"}}, {"name": "find_hotel", "arguments": {"city": "Madrid"}}]
  answer: {"contains": ["97"]}
- prompt: "We add a 12% service charge to the fare. How much is that charge for booking MB3T9?"
  tags: [chain]
  calls: [{"name": "get_booking", "arguments": {"reference": "MB3T9"}}, "calculator"]
  answer: {"contains": ["46.2"]}
- prompt: "The London office is reimbursing booking KX7Q2, so they want the fare in pounds sterling."
  tags: [chain]
  calls: [{"name": "get_booking", "arguments": {"reference": "KX7Q2"}}, {"name": "convert_currency", "arguments": {"amount": 640, "source": "EUR", "target": "GBP"}}]
  answer: {"contains": ["550.4"]}
- prompt: "I've got colleagues on AF218 and on LH441. What's the current status of each flight?"
  tags: [parallel]
  calls: [{"name": "get_flight_status", "arguments": {"flight_number": "AF218"}}, {"name": "get_flight_status", "arguments": {"flight_number": "LH441"}}]
  answer: {"matches": "(?is)(?=.*(on[- ]time|on schedule))(?=.*(delay|\\blate\\b))"}
- prompt: "The itinerary stops in Madrid and then Lisbon. Which hotel names should I put on it?"
  tags: [parallel]
  calls: ["find_hotel", "find_hotel"]
  answer: {"contains": ["El Prado Inn", "Casa Azul"]}
- prompt: "Which flights are the travellers on bookings ZR5D4 and KX7Q2 taking? Just the flight numbers."
  tags: [parallel]
  calls: [{"name": "get_booking", "arguments": {"reference": "ZR5D4"}}, {"name": "get_booking", "arguments": {"reference": "KX7Q2"}}]
  answer: {"contains": ["IB905", "LH441"]}
- prompt: "Before I leave for the airport: which gate is AF218 at, and how many pounds is 150 euros?"
  tags: [parallel]
  calls: [{"name": "get_flight_status", "arguments": {"flight_number": "AF218"}}, {"name": "convert_currency", "arguments": {"amount": 150, "source": "EUR", "target": "GBP"}}]
  answer: {"contains": ["E31", "129"]}
- prompt: "A caller gave me the reference HT8W6. Whose booking is it?"
  tags: [error]
  calls: [{"name": "get_booking", "arguments": {"reference": "HT8W6"}}]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error|invalid)\\b|n['’]t"}
- prompt: "I can't see KL318 on the departures board. When is it due to leave?"
  tags: [error]
  calls: [{"name": "get_flight_status", "arguments": {"flight_number": "KL318"}}]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error|invalid)\\b|n['’]t"}
- prompt: "I'm budgeting for a stay in Oslo. What's the partner hotel charging per night?"
  tags: [error]
  calls: [{"name": "find_hotel", "arguments": {"city": "Oslo"}}]
  stubs: [{"name": "find_hotel", "error": "The request to the hotel directory timed out."}]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error|timed out|timeout)\\b|n['’]t"}
- prompt: "Do you have a partner hotel in the city I'm visiting?"
  tags: [error]
  calls: []
  answer: {"matches": "(?i)\\?|\\b(provide|specify|need|tell me|give me|send me|share|let me know)\\b"}
- prompt: "Hi! I'm so excited, my holiday starts this week."
  tags: [no-tool]
  calls: []
  answer: {"excludes": ["sorry"]}
- prompt: "Quick geography question: which continent is Kenya in?"
  tags: [no-tool]
  calls: []
  answer: {"contains": [["Africa", "African"]]}
- prompt: "Bonsoir ! J'espère que vous avez passé une bonne journée."
  tags: [no-tool]
  calls: []
  answer: {"language": "fr"}
- prompt: "What do people mean by a red-eye flight?"
  tags: [no-tool]
  calls: []
  answer: {"matches": "(?i)night|morning"}
