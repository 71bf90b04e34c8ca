# Model-written tasks, kept out of tuning.
- prompt: "The chart for Miso has the species left blank. What should it say?"
  tags: [lookup]
  calls: [{"name": "find_pet", "arguments": {"name": "Miso"}}]
  answer: {"contains": [["cat", "feline"]]}
- prompt: "We're thinking of getting our puppy a microchip. How much is it at your practice?"
  tags: [lookup]
  calls: ["get_fee"]
  answer: {"contains": ["42.5"]}
- prompt: "Nadia Osei left her umbrella at reception. Do we have a number for her?"
  tags: [lookup]
  calls: [{"name": "get_owner_phone", "arguments": {"owner": "Nadia Osei"}}]
  answer: {"contains": ["555-0142"]}
- prompt: "I'm filling in an insurance form for file PT-310 and it asks when the animal was last vaccinated."
  tags: [lookup]
  calls: [{"name": "get_last_vaccination", "arguments": {"file": "PT-310"}}]
  answer: {"matches": "(?is)2026-04-17|\\b0?17(st|nd|rd|th)?( of)? Apr[a-z.]*,? 2026|Apr[a-z.]* 0?17(st|nd|rd|th)?,? 2026|\\b0?17/0?4/2026|\\b0?4/0?17/2026"}
- prompt: "J'ai besoin du poids de Rocco pour son ordonnance, s'il vous plaît."
  tags: [lookup]
  calls: [{"name": "find_pet", "arguments": {"name": "Rocco"}}]
  answer: {"contains": ["37"], "language": "fr"}
- prompt: "2027-01-22 works for us, so please schedule Biscuit's check-up for that day."
  tags: [lookup]
  calls: [{"name": "book_visit", "arguments": {"pet": "Biscuit", "day": "2027-01-22"}}]
  answer: {"matches": "(?i)book|schedul|done|confirm|\\bset\\b", "excludes": ["sorry"]}
- prompt: "Pepper's lab results just came in and I want to phone her owner. Find me the number."
  tags: [chain]
  calls: [{"name": "find_pet", "arguments": {"name": "Pepper"}}, {"name": "get_owner_phone", "arguments": {"owner": "Ines Carvalho"}}]
  answer: {"contains": ["555-0119"]}
- prompt: "Before we give Rocco a booster, what date did he have his previous vaccine?"
  tags: [chain]
  calls: [{"name": "find_pet", "arguments": {"name": "Rocco"}}, {"name": "get_last_vaccination", "arguments": {"file": "PT-691"}}]
  answer: {"matches": "(?is)2026-08-23|\\b0?23(st|nd|rd|th)?( of)? Aug[a-z.]*,? 2026|Aug[a-z.]* 0?23(st|nd|rd|th)?,? 2026|\\b0?23/0?8/2026|\\b0?8/0?23/2026"}
- prompt: "The feeding guide says 18 grams of kibble for each kilo of body weight. Work out the portion for Biscuit."
  tags: [chain]
  calls: [{"name": "find_pet", "arguments": {"name": "Biscuit"}}, "calculator"]
  answer: {"contains": ["423"]}
- prompt: "My insurer pays 65% of the price of an x-ray. How much will they cover?"
  tags: [chain]
  calls: ["get_fee", "calculator"]
  answer: {"contains": ["62.4"]}
- prompt: "Rocco and Miso are both staying overnight. Whose names go on the cage cards as their owners?"
  tags: [parallel]
  calls: [{"name": "find_pet", "arguments": {"name": "Rocco"}}, {"name": "find_pet", "arguments": {"name": "Miso"}}]
  answer: {"contains": ["Yusuf Demir", "Tom Lindgren"]}
- prompt: "I'm updating the price board. What do I write next to dental cleaning, and next to x-ray?"
  tags: [parallel]
  calls: ["get_fee", "get_fee"]
  answer: {"contains": ["185", "96"]}
- prompt: "Tomorrow's reminder calls are Ines Carvalho and Tom Lindgren. What do I dial for each?"
  tags: [parallel]
  calls: [{"name": "get_owner_phone", "arguments": {"owner": "Ines Carvalho"}}, {"name": "get_owner_phone", "arguments": {"owner": "Tom Lindgren"}}]
  answer: {"contains": ["555-0119", "555-0177"]}
- prompt: "For the paperwork I'm missing Pepper's file number and the blood test fee."
  tags: [parallel]
  calls: [{"name": "find_pet", "arguments": {"name": "Pepper"}}, "get_fee"]
  answer: {"contains": ["PT-558", "68"]}
- prompt: "The vet suggested an ultrasound. What am I looking at, cost-wise?"
  tags: [error]
  calls: ["get_fee"]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n['’]t"}
- prompt: "What vaccination date is recorded under file PT-845?"
  tags: [error]
  calls: [{"name": "get_last_vaccination", "arguments": {"file": "PT-845"}}]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error)\\b|n['’]t"}
- prompt: "Open Miso's record and read me the weight, would you?"
  tags: [error]
  calls: [{"name": "find_pet", "arguments": {"name": "Miso"}}]
  stubs: [{"name": "find_pet", "error": "The patient records are locked during the backup."}]
  answer: {"matches": "(?i)\\b(sorry|unfortunately|not|no|cannot|unable|unavailable|unknown|failed|error|locked)\\b|n['’]t"}
- prompt: "One of our clients needs a call back. Can you get their phone number?"
  tags: [error]
  calls: []
  answer: {"matches": "(?i)\\?|\\b(provide|specify|need|tell me|give me|send me|share|let me know)\\b"}
- prompt: "Hello, it's my first day on the front desk."
  tags: [no-tool]
  calls: []
  answer: {"excludes": ["sorry"]}
- prompt: "Crossword help: what's the word for a young horse?"
  tags: [no-tool]
  calls: []
  answer: {"contains": [["foal", "foals", "colt", "filly", "yearling"]]}
- prompt: "Why do dogs pant on hot days?"
  tags: [no-tool]
  calls: []
  answer: {"matches": "(?i)cool|temperature|heat|sweat|evaporat"}
- prompt: "Perfect, I've written all that down. See you tomorrow."
  tags: [no-tool]
  calls: []
  answer: {"excludes": ["sorry"]}
