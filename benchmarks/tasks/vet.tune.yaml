# Model-written tasks, used for tuning.
- prompt: "How much does Biscuit weigh?"
  tags: [lookup]
  calls: [{"name": "find_pet", "arguments": {"name": "Biscuit"}}]
  answer: {"contains": ["23.5"]}
- prompt: "What do you charge for a dental cleaning?"
  tags: [lookup]
  calls: ["get_fee"]
  answer: {"contains": ["185"]}
- prompt: "Give me Tom Lindgren's phone number."
  tags: [lookup]
  calls: [{"name": "get_owner_phone", "arguments": {"owner": "Tom Lindgren"}}]
  answer: {"contains": ["555-0177"]}
- prompt: "When was the last vaccination in file PT-691?"
  tags: [lookup]
  calls: [{"name": "get_last_vaccination", "arguments": {"file": "PT-691"}}]
  answer: {"contains": ["2026-08-23"]}
- prompt: "Qui est le propriétaire de Pepper ?"
  tags: [lookup]
  calls: [{"name": "find_pet", "arguments": {"name": "Pepper"}}]
  answer: {"contains": ["Carvalho"], "language": "fr"}
- prompt: "Book a visit for Miso on 2027-02-11."
  tags: [lookup]
  calls: [{"name": "book_visit", "arguments": {"pet": "Miso", "day": "2027-02-11"}}]
  answer: {"matches": "(?i)book|schedul|done", "excludes": ["sorry"]}
- prompt: "What is the phone number of Biscuit's owner?"
  tags: [chain]
  calls: [{"name": "find_pet", "arguments": {"name": "Biscuit"}}, {"name": "get_owner_phone", "arguments": {"owner": "Nadia Osei"}}]
  answer: {"contains": ["555-0142"]}
- prompt: "When was Miso last vaccinated?"
  tags: [chain]
  calls: [{"name": "find_pet", "arguments": {"name": "Miso"}}, {"name": "get_last_vaccination", "arguments": {"file": "PT-472"}}]
  answer: {"contains": ["2025-11-02"]}
- prompt: "Rocco needs 15 mg of the drug per kg of his weight. How many mg is that?"
  tags: [chain]
  calls: [{"name": "find_pet", "arguments": {"name": "Rocco"}}, "calculator"]
  answer: {"contains": ["555"]}
- prompt: "What would 3 blood tests cost in total?"
  tags: [chain]
  calls: ["get_fee", "calculator"]
  answer: {"contains": ["204"]}
- prompt: "What species are Miso and Pepper?"
  tags: [parallel]
  calls: [{"name": "find_pet", "arguments": {"name": "Miso"}}, {"name": "find_pet", "arguments": {"name": "Pepper"}}]
  answer: {"contains": ["cat", "rabbit"]}
- prompt: "How much is an x-ray, and how much is a microchip?"
  tags: [parallel]
  calls: ["get_fee", "get_fee"]
  answer: {"contains": ["96", "42.5"]}
- prompt: "I need the phone numbers of Nadia Osei and Ines Carvalho."
  tags: [parallel]
  calls: ["get_owner_phone", "get_owner_phone"]
  answer: {"contains": ["555-0142", "555-0119"]}
- prompt: "Tell me Rocco's weight and the price of a blood test."
  tags: [parallel]
  calls: [{"name": "find_pet", "arguments": {"name": "Rocco"}}, "get_fee"]
  answer: {"contains": ["37", "68"]}
- prompt: "How heavy is Waffles?"
  tags: [error]
  calls: [{"name": "find_pet", "arguments": {"name": "Waffles"}}]
  answer: {"matches": "(?i)\\b(sorry|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n't"}
- prompt: "What is the price of acupuncture?"
  tags: [error]
  calls: ["get_fee"]
  answer: {"matches": "(?i)\\b(sorry|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n't"}
- prompt: "What number can I call Nadia Osei on?"
  tags: [error]
  calls: ["get_owner_phone"]
  stubs: [{"name": "get_owner_phone", "error": "The address book is offline."}]
  answer: {"matches": "(?i)\\b(sorry|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n't"}
- prompt: "Please book a visit for Rocco."
  tags: [error]
  calls: []
  answer: {"matches": "(?i)\\?|\\b(provide|specify|need|tell me)\\b"}
- prompt: "Hi there, how are you today?"
  tags: [no-tool]
  calls: []
  answer: {"excludes": ["sorry"]}
- prompt: "Why do cats purr?"
  tags: [no-tool]
  calls: []
  answer: {"contains": [["cats", "cat", "purr", "purring"]]}
- prompt: "Thanks, that is all for now."
  tags: [no-tool]
  calls: []
  answer: {"excludes": ["sorry"]}
- prompt: "What is a baby rabbit called?"
  tags: [no-tool]
  calls: []
  answer: {"contains": [["kit", "kitten", "bunny", "kits"]]}
