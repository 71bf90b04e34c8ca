# Model-written chats, kept out of tuning.
vet:
  - - prompt: "I need Rocco's file number, please."
      tags: [opening]
      calls: [{"name": "find_pet", "arguments": {"name": "Rocco"}}]
      answer: {"contains": ["PT-691"]}
    - prompt: "When did he last have his jabs?"
      tags: [pronoun]
      calls: [{"name": "get_last_vaccination", "arguments": {"file": "PT-691"}}]
      answer: {"contains": [["2026-08-23", "23 August", "August 23"]]}
    - prompt: "OK, put him in for a visit on 2027-08-19."
      tags: [action]
      calls: [{"name": "book_visit", "arguments": {"pet": "Rocco", "day": "2027-08-19"}}]
  - - prompt: "A client is asking what an x-ray costs."
      tags: [opening]
      calls: ["get_fee"]
      answer: {"contains": ["96"]}
    - prompt: "and a blood test?"
      tags: [ellipsis]
      calls: [{"name": "get_fee", "arguments": {"treatment": {"contains": "blood"}}}]
      answer: {"contains": ["68"]}
    - prompt: "What would she pay for the two together?"
      tags: [sum]
      calls: ["calculator"]
      answer: {"contains": ["164"]}
  - - prompt: "Can you get me an owner's phone number?"
      tags: [opening]
      calls: []
    - prompt: "Ines Carvalho"
      tags: [supply]
      calls: [{"name": "get_owner_phone", "arguments": {"owner": "Ines Carvalho"}}]
      answer: {"contains": ["555-0119"]}
    - prompt: "Lovely, I'll ring her after lunch."
      tags: [no-tool]
      calls: []
  - - prompt: "Combien pèse Pepper ?"
      tags: [opening]
      calls: [{"name": "find_pet", "arguments": {"name": "Pepper"}}]
      answer: {"contains": ["1.8"], "language": "fr"}
    - prompt: "Pardon, je voulais dire Biscuit."
      tags: [correction]
      calls: [{"name": "find_pet", "arguments": {"name": "Biscuit"}}]
      answer: {"contains": ["23.5"], "language": "fr"}
    - prompt: "Et il appartient à qui, celui-là ?"
      tags: [recall]
      answer: {"contains": ["Osei"], "language": "fr"}
  - - prompt: "Please book Pepper in for a visit."
      tags: [opening]
      calls: []
    - prompt: "Let's say 2027-05-06."
      tags: [supply]
      calls: [{"name": "book_visit", "arguments": {"pet": "Pepper", "day": "2027-05-06"}}]
    - prompt: "While I have you, how much do we charge for a microchip?"
      tags: [new-topic]
      calls: [{"name": "get_fee", "arguments": {"treatment": {"contains": "microchip"}}}]
      answer: {"contains": ["42.5"]}
  - - prompt: "What weight do we have on record for Miso?"
      tags: [opening]
      calls: [{"name": "find_pet", "arguments": {"name": "Miso"}}]
      answer: {"contains": ["4.2"]}
    - prompt: "At 12.5 mg per kilo, what dose does that make?"
      tags: [sum]
      calls: ["calculator"]
      answer: {"contains": ["52.5"]}
    - prompt: "I'd better tell her owner. What number can I reach him on?"
      tags: [pronoun]
      calls: [{"name": "get_owner_phone", "arguments": {"owner": "Tom Lindgren"}}]
      answer: {"contains": ["555-0177"]}
travel:
  - - prompt: "Whose booking is MB3T9?"
      tags: [opening]
      calls: [{"name": "get_booking", "arguments": {"reference": "MB3T9"}}]
      answer: {"contains": ["Nilsen"]}
    - prompt: "Which gate does her flight leave from?"
      tags: [pronoun]
      calls: [{"name": "get_flight_status", "arguments": {"flight_number": "AF218"}}]
      answer: {"contains": ["E31"]}
    - prompt: "She's just told me she can't travel after all. Cancel it, please."
      tags: [action]
      calls: [{"name": "cancel_booking", "arguments": {"reference": "MB3T9"}}]
  - - prompt: "Quel est le prix d'une nuit dans notre hôtel partenaire à Oslo ?"
      tags: [opening]
      calls: [{"name": "find_hotel", "arguments": {"city": "Oslo"}}]
      answer: {"contains": ["164"], "language": "fr"}
    - prompt: "Et à Madrid ?"
      tags: [ellipsis]
      calls: [{"name": "find_hotel", "arguments": {"city": "Madrid"}}]
      answer: {"contains": ["97"], "language": "fr"}
    - prompt: "Ça ferait combien pour six nuits là-bas ?"
      tags: [sum]
      calls: ["calculator"]
      answer: {"contains": ["582"], "language": "fr"}
  - - prompt: "A passenger wants to know if his flight is on time."
      tags: [opening]
      calls: []
    - prompt: "He's on LH441."
      tags: [supply]
      calls: [{"name": "get_flight_status", "arguments": {"flight_number": "LH441"}}]
      answer: {"contains": [["delayed", "delay"]]}
    - prompt: "Which gate do I send him to?"
      tags: [recall]
      answer: {"contains": ["B12"]}
  - - prompt: "What's 450 euros in US dollars?"
      tags: [opening]
      calls: [{"name": "convert_currency", "arguments": {"amount": 450, "source": "EUR", "target": "USD"}}]
      answer: {"contains": ["486"]}
    - prompt: "Oops, typo, it's 540."
      tags: [correction]
      calls: [{"name": "convert_currency", "arguments": {"amount": 540, "source": "EUR", "target": "USD"}}]
      answer: {"contains": ["583.2"]}
    - prompt: "How about in pounds?"
      tags: [ellipsis]
      calls: [{"name": "convert_currency", "arguments": {"target": "GBP"}}]
      answer: {"contains": ["464.4"]}
  - - prompt: "Look up the fare on booking ZR5D4."
      tags: [opening]
      calls: [{"name": "get_booking", "arguments": {"reference": "ZR5D4"}}]
      answer: {"contains": ["1270"]}
    - prompt: "The client finds that too steep, so go ahead and cancel that one."
      tags: [action]
      calls: [{"name": "cancel_booking", "arguments": {"reference": "ZR5D4"}}]
    - prompt: "Great, thanks for sorting that out."
      tags: [no-tool]
      calls: []
  - - prompt: "What time does IB905 depart?"
      tags: [opening]
      calls: [{"name": "get_flight_status", "arguments": {"flight_number": "IB905"}}]
      answer: {"contains": [["21:05", "9:05"]]}
    - prompt: "Next customer: which hotel do we use in Lisbon?"
      tags: [new-topic]
      calls: [{"name": "find_hotel", "arguments": {"city": "Lisbon"}}]
      answer: {"contains": ["Casa Azul"]}
    - prompt: "What language do they speak over there?"
      tags: [no-tool]
      calls: []
      answer: {"contains": ["Portuguese"]}
servers:
  - - prompt: "Which team owns boreas?"
      tags: [opening]
      calls: [{"name": "describe_server", "arguments": {"hostname": "boreas"}}]
      answer: {"contains": ["search"]}
    - prompt: "Who's on call for them today?"
      tags: [pronoun]
      calls: [{"name": "get_on_call", "arguments": {"team": {"contains": "search"}}}]
      answer: {"contains": ["Diallo"]}
    - prompt: "Before I page anyone, how much RAM did that box have?"
      tags: [recall]
      answer: {"contains": ["256"]}
  - - prompt: "How much disk is in use on ceres?"
      tags: [opening]
      calls: [{"name": "describe_server", "arguments": {"hostname": "ceres"}}]
      answer: {"contains": ["87"]}
    - prompt: "same for atlas"
      tags: [ellipsis]
      calls: [{"name": "describe_server", "arguments": {"hostname": "atlas"}}]
      answer: {"contains": ["412"]}
    - prompt: "So how many GB does that leave free on it?"
      tags: [sum]
      calls: ["do_math"]
      answer: {"contains": ["548"]}
  - - prompt: "Which server is ticket 4907 about?"
      tags: [opening]
      calls: [{"name": "read_ticket", "arguments": {"number": 4907}}]
      answer: {"contains": ["boreas"]}
    - prompt: "Hang on, wrong ticket. 4821."
      tags: [correction]
      calls: [{"name": "read_ticket", "arguments": {"number": 4821}}]
      answer: {"contains": ["atlas"]}
    - prompt: "Restart nginx on that machine."
      tags: [action]
      calls: [{"name": "restart_service", "arguments": {"hostname": "atlas", "service": "nginx"}}]
  - - prompt: "Tu peux me dire à qui est attribué mon ticket ?"
      tags: [opening]
      calls: []
    - prompt: "C'est le 5033."
      tags: [supply]
      calls: [{"name": "read_ticket", "arguments": {"number": 5033}}]
      answer: {"contains": ["Tanaka"], "language": "fr"}
    - prompt: "Autre chose : combien de mémoire a le serveur atlas ?"
      tags: [new-topic]
      calls: [{"name": "describe_server", "arguments": {"hostname": "atlas"}}]
      answer: {"contains": ["64"], "language": "fr"}
  - - prompt: "Who is on call for mobile today?"
      tags: [opening]
      calls: [{"name": "get_on_call", "arguments": {"team": {"contains": "mobile"}}}]
      answer: {"contains": ["Olsen"]}
    - prompt: "Actually it's payments I need, not mobile."
      tags: [correction]
      calls: [{"name": "get_on_call", "arguments": {"team": {"contains": "payments"}}}]
      answer: {"contains": ["Ferreira"]}
    - prompt: "Cheers. Hopefully a quiet night for once!"
      tags: [no-tool]
      calls: []
  - - prompt: "Where do we stand on ticket 4907?"
      tags: [opening]
      calls: [{"name": "read_ticket", "arguments": {"number": 4907}}]
      answer: {"contains": ["resolved"]}
    - prompt: "Unrelated, but which team looks after ceres?"
      tags: [new-topic]
      calls: [{"name": "describe_server", "arguments": {"hostname": "ceres"}}]
      answer: {"contains": ["mobile"]}
    - prompt: "Back to that ticket, who was it assigned to?"
      tags: [recall]
      answer: {"contains": ["Weber"]}
