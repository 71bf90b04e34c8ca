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
- prompt: "I've got Rocco here in the waiting room. Who does he belong to?"
  tags: [lookup]
  calls: [{"name": "find_pet", "arguments": {"name": "Rocco"}}]
  answer: {"contains": ["Yusuf Demir"]}
- prompt: "A client is asking what an x-ray would set her back."
  tags: [lookup]
  calls: ["get_fee"]
  answer: {"contains": ["96"]}
- prompt: "I have to ring Ines Carvalho back, can you pull up her number?"
  tags: [lookup]
  calls: [{"name": "get_owner_phone", "arguments": {"owner": "Ines Carvalho"}}]
  answer: {"contains": ["555-0119"]}
- prompt: "Check file PT-472 and tell me the date of the most recent vaccine."
  tags: [lookup]
  calls: [{"name": "get_last_vaccination", "arguments": {"file": "PT-472"}}]
  answer: {"matches": "(?is)2025-11-02|\\b0?2(st|nd|rd|th)?( of)? Nov[a-z.]*,? 2025|Nov[a-z.]* 0?2(st|nd|rd|th)?,? 2025|\\b0?2/0?11/2025|\\b0?11/0?2/2025"}
- prompt: "Peux-tu me donner le numéro de dossier de Biscuit ?"
  tags: [lookup]
  calls: [{"name": "find_pet", "arguments": {"name": "Biscuit"}}]
  answer: {"contains": ["PT-310"], "language": "fr"}
- prompt: "Pepper needs to be seen again. Put her down for a visit on 2027-05-06."
  tags: [lookup]
  calls: [{"name": "book_visit", "arguments": {"pet": "Pepper", "day": "2027-05-06"}}]
  answer: {"matches": "(?i)book|schedul|done|confirm|\\b(set|down)\\b", "excludes": ["sorry"]}
- prompt: "Miso is ready to go home. What number do I ring to reach the owner?"
  tags: [chain]
  calls: [{"name": "find_pet", "arguments": {"name": "Miso"}}, {"name": "get_owner_phone", "arguments": {"owner": "Tom Lindgren"}}]
  answer: {"contains": ["555-0177"]}
- prompt: "The kennel wants the date of Biscuit's latest vaccination. Can you find it?"
  tags: [chain]
  calls: [{"name": "find_pet", "arguments": {"name": "Biscuit"}}, {"name": "get_last_vaccination", "arguments": {"file": "PT-310"}}]
  answer: {"matches": "(?is)2026-04-17|\\b0?17(st|nd|rd|th)?( of)? Apr[a-z.]*,? 2026|Apr[a-z.]* 0?17(st|nd|rd|th)?,? 2026|\\b0?17/0?4/2026|\\b0?4/0?17/2026"}
- prompt: "We give fluids at 60 ml per kilo per day. What's the daily amount for Miso?"
  tags: [chain]
  calls: [{"name": "find_pet", "arguments": {"name": "Miso"}}, "calculator"]
  answer: {"contains": ["252"]}
- prompt: "I have a voucher for 20% off. What would I pay for a dental cleaning?"
  tags: [chain]
  calls: ["get_fee", "calculator"]
  answer: {"contains": ["148"]}
- prompt: "Pull up the weights we have on record for Pepper and Biscuit."
  tags: [parallel]
  calls: [{"name": "find_pet", "arguments": {"name": "Pepper"}}, {"name": "find_pet", "arguments": {"name": "Biscuit"}}]
  answer: {"contains": ["1.8", "23.5"]}
- prompt: "Can you quote me separate prices for a blood test and a dental cleaning?"
  tags: [parallel]
  calls: ["get_fee", "get_fee"]
  answer: {"contains": ["68", "185"]}
- prompt: "Last vaccination dates for files PT-310 and PT-691, please."
  tags: [parallel]
  calls: [{"name": "get_last_vaccination", "arguments": {"file": "PT-310"}}, {"name": "get_last_vaccination", "arguments": {"file": "PT-691"}}]
  answer: {"matches": "(?is)(?=.*(2026-04-17|\\b0?17(st|nd|rd|th)?( of)? Apr[a-z.]*,? 2026|Apr[a-z.]* 0?17(st|nd|rd|th)?,? 2026|\\b0?17/0?4/2026|\\b0?4/0?17/2026))(?=.*(2026-08-23|\\b0?23(st|nd|rd|th)?( of)? Aug[a-z.]*,? 2026|Aug[a-z.]* 0?23(st|nd|rd|th)?,? 2026|\\b0?23/0?8/2026|\\b0?8/0?23/2026))"}
- prompt: "What kind of animal is Pepper? And what's the number for Tom Lindgren?"
  tags: [parallel]
  calls: [{"name": "find_pet", "arguments": {"name": "Pepper"}}, {"name": "get_owner_phone", "arguments": {"owner": "Tom Lindgren"}}]
  answer: {"contains": ["rabbit", "555-0177"]}
- prompt: "Someone just brought in a cat called Juniper. Who is the registered owner?"
  tags: [error]
  calls: [{"name": "find_pet", "arguments": {"name": "Juniper"}}]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n['’]t"}
- prompt: "Could you get me a phone number for Harriet Boyle?"
  tags: [error]
  calls: [{"name": "get_owner_phone", "arguments": {"owner": "Harriet Boyle"}}]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n['’]t"}
- prompt: "Remind me what the fee is for a microchip."
  tags: [error]
  calls: ["get_fee"]
  stubs: [{"name": "get_fee", "error": "The price list is down for maintenance."}]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error|down|maintenance)\\b|n['’]t"}
- prompt: "I'd like to bring my dog in on 2027-03-19, can you book that?"
  tags: [error]
  calls: []
  answer: {"matches": "(?i)\\?|\\b(provide|specify|need|tell me|give me|let me know)\\b"}
- prompt: "Afternoon! Hope it's not too busy over there."
  tags: [no-tool]
  calls: []
  answer: {"excludes": ["sorry"]}
- prompt: "Is a guinea pig a rodent or a marsupial?"
  tags: [no-tool]
  calls: []
  answer: {"contains": [["rodent", "rodents"]]}
- prompt: "In a few words, what does it mean when an animal is a herbivore?"
  tags: [no-tool]
  calls: []
  answer: {"matches": "(?i)plant|vegeta|grass"}
- prompt: "Lovely, you've been a big help. Bye!"
  tags: [no-tool]
  calls: []
  answer: {"excludes": ["sorry"]}
