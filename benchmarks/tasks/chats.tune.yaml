# Model-written chats, used for tuning.
vet:
  - - prompt: "How heavy is Rocco?"
      tags: [opening]
      calls: [{"name": "find_pet", "arguments": {"name": "Rocco"}}]
      answer: {"contains": ["37"]}
    - prompt: "and miso?"
      tags: [ellipsis]
      calls: [{"name": "find_pet", "arguments": {"name": "Miso"}}]
      answer: {"contains": ["4.2"]}
    - prompt: "How many kilos is that for the two of them together?"
      tags: [sum]
      calls: ["calculator"]
      answer: {"contains": ["41.2"]}
    - prompt: "great, thanks"
      tags: [no-tool]
      calls: []
  - - prompt: "Who owns Biscuit?"
      tags: [opening]
      calls: [{"name": "find_pet", "arguments": {"name": "Biscuit"}}]
      answer: {"contains": ["Osei"]}
    - prompt: "what's her number"
      tags: [pronoun]
      calls: [{"name": "get_owner_phone", "arguments": {"owner": "Nadia Osei"}}]
      answer: {"contains": ["555-0142"]}
    - prompt: "Just spoke to her, she can bring the dog in on 2027-03-09. Put that in the diary please."
      tags: [action]
      calls: [{"name": "book_visit", "arguments": {"pet": "Biscuit", "day": "2027-03-09"}}]
      answer: {"matches": "(?i)book|schedul|done", "excludes": ["sorry"]}
    - prompt: "Lovely, that's one less thing to worry about."
      tags: [no-tool]
      calls: []
  - - prompt: "What's the price of an x-ray?"
      tags: [opening]
      calls: [{"name": "get_fee", "arguments": {"treatment": {"contains": "x-ray"}}}]
      answer: {"contains": ["96"]}
    - prompt: "Sorry, I meant a blood test."
      tags: [correction]
      calls: [{"name": "get_fee", "arguments": {"treatment": {"contains": "blood test"}}}]
      answer: {"contains": ["68"]}
    - prompt: "what would 3 of those come to"
      tags: [sum]
      calls: ["calculator"]
      answer: {"contains": ["204"]}
  - - prompt: "I need to look up an animal's weight."
      tags: [opening]
      calls: []
    - prompt: "Pepper"
      tags: [supply]
      calls: [{"name": "find_pet", "arguments": {"name": "Pepper"}}]
      answer: {"contains": ["1.8"]}
    - prompt: "is that a cat or what?"
      tags: [recall]
      answer: {"contains": ["rabbit"]}
    - prompt: "Someone at the desk is asking what we charge for a microchip."
      tags: [new-topic]
      calls: [{"name": "get_fee", "arguments": {"treatment": {"contains": "microchip"}}}]
      answer: {"contains": ["42.5"]}
  - - prompt: "Quel est le numéro de dossier de Miso ?"
      tags: [opening]
      calls: [{"name": "find_pet", "arguments": {"name": "Miso"}}]
      answer: {"contains": ["PT-472"], "language": "fr"}
    - prompt: "et son dernier vaccin, c'était quand ?"
      tags: [pronoun]
      calls: [{"name": "get_last_vaccination", "arguments": {"file": "PT-472"}}]
      answer: {"contains": ["2025-11-02"], "language": "fr"}
    - prompt: "Rappelle-moi à qui il appartient."
      tags: [recall]
      answer: {"contains": ["Lindgren"], "language": "fr"}
    - prompt: "Bon, prends-lui un rendez-vous le 2027-01-19."
      tags: [action]
      calls: [{"name": "book_visit", "arguments": {"pet": "Miso", "day": "2027-01-19"}}]
      answer: {"matches": "(?i)réserv|rendez-vous|pris|fait", "excludes": ["désolé"], "language": "fr"}
  - - prompt: "Get me the phone number for Ines Carvalho."
      tags: [opening]
      calls: [{"name": "get_owner_phone", "arguments": {"owner": "Ines Carvalho"}}]
      answer: {"contains": ["555-0119"]}
    - prompt: "Nadia Osei's too"
      tags: [ellipsis]
      calls: [{"name": "get_owner_phone", "arguments": {"owner": "Nadia Osei"}}]
      answer: {"contains": ["555-0142"]}
    - prompt: "Oh, and I need to book a visit for Rocco."
      tags: [new-topic]
      calls: []
    - prompt: "2027-05-06 works"
      tags: [supply]
      calls: [{"name": "book_visit", "arguments": {"pet": "Rocco", "day": "2027-05-06"}}]
      answer: {"matches": "(?i)book|schedul|done", "excludes": ["sorry"]}
  - - prompt: "When was file PT-310 last vaccinated?"
      tags: [opening]
      calls: [{"name": "get_last_vaccination", "arguments": {"file": "PT-310"}}]
      answer: {"contains": ["2026-04-17"]}
    - prompt: "oops wrong file, it's PT-691"
      tags: [correction]
      calls: [{"name": "get_last_vaccination", "arguments": {"file": "PT-691"}}]
      answer: {"contains": ["2026-08-23"]}
    - prompt: "by the way what do you call a baby dog"
      tags: [no-tool]
      calls: []
      answer: {"contains": ["puppy"]}
  - - prompt: "Can you check a treatment price for me?"
      tags: [opening]
      calls: []
    - prompt: "It's for a dental cleaning."
      tags: [supply]
      calls: [{"name": "get_fee", "arguments": {"treatment": {"contains": "dental cleaning"}}}]
      answer: {"contains": ["185"]}
    - prompt: "How about an x-ray?"
      tags: [ellipsis]
      calls: [{"name": "get_fee", "arguments": {"treatment": {"contains": "x-ray"}}}]
      answer: {"contains": ["96"]}
    - prompt: "sorry, the phone rang. how much was the first one again?"
      tags: [recall]
      answer: {"contains": ["185"]}
  - - prompt: "What kind of animal is Pepper?"
      tags: [opening]
      calls: [{"name": "find_pet", "arguments": {"name": "Pepper"}}]
      answer: {"contains": ["rabbit"]}
    - prompt: "No wait, I'm mixing them up, Miso is the one I'm after."
      tags: [correction]
      calls: [{"name": "find_pet", "arguments": {"name": "Miso"}}]
      answer: {"contains": ["cat"]}
    - prompt: "how do i reach the owner"
      tags: [pronoun]
      calls: [{"name": "get_owner_phone", "arguments": {"owner": "Tom Lindgren"}}]
      answer: {"contains": ["555-0177"]}
    - prompt: "ok book that cat in for 2027-04-22"
      tags: [action]
      calls: [{"name": "book_visit", "arguments": {"pet": "Miso", "day": "2027-04-22"}}]
      answer: {"matches": "(?i)book|schedul|done", "excludes": ["sorry"]}
travel:
  - - prompt: "Who is the passenger on booking MB3T9?"
      tags: [opening]
      calls: [{"name": "get_booking", "arguments": {"reference": "MB3T9"}}]
      answer: {"contains": ["Nilsen"]}
    - prompt: "which gate does her flight leave from"
      tags: [pronoun]
      calls: [{"name": "get_flight_status", "arguments": {"flight_number": "AF218"}}]
      answer: {"contains": ["E31"]}
    - prompt: "She's just rung to say she isn't going after all, so please cancel her booking."
      tags: [action]
      calls: [{"name": "cancel_booking", "arguments": {"reference": "MB3T9"}}]
      answer: {"matches": "(?i)cancel|done", "excludes": ["sorry"]}
    - prompt: "ok thanks"
      tags: [no-tool]
      calls: []
  - - prompt: "Which hotel do we use in Oslo?"
      tags: [opening]
      calls: [{"name": "find_hotel", "arguments": {"city": "Oslo"}}]
      answer: {"contains": ["Fjordhuset"]}
    - prompt: "total for 4 nights?"
      tags: [sum]
      calls: ["calculator"]
      answer: {"contains": ["656"]}
    - prompt: "What's that in pounds?"
      tags: [pronoun]
      calls: [{"name": "convert_currency", "arguments": {"amount": 656, "source": "EUR", "target": "GBP"}}]
      answer: {"contains": ["564.16"]}
    - prompt: "Unrelated, but which gate is IB905 at?"
      tags: [new-topic]
      calls: [{"name": "get_flight_status", "arguments": {"flight_number": "IB905"}}]
      answer: {"contains": ["C7"]}
  - - prompt: "Is LH441 on time?"
      tags: [opening]
      calls: [{"name": "get_flight_status", "arguments": {"flight_number": "LH441"}}]
      answer: {"contains": [["delayed", "late", "delay"]]}
    - prompt: "AF218?"
      tags: [ellipsis]
      calls: [{"name": "get_flight_status", "arguments": {"flight_number": "AF218"}}]
      answer: {"contains": [["on time", "on schedule"]]}
    - prompt: "where was the first one flying to again"
      tags: [recall]
      answer: {"contains": ["Lisbon"]}
  - - prompt: "Please pull up a booking for me."
      tags: [opening]
      calls: []
    - prompt: "ref is ZR5D4"
      tags: [supply]
      calls: [{"name": "get_booking", "arguments": {"reference": "ZR5D4"}}]
      answer: {"contains": ["Zhang"]}
    - prompt: "Three colleagues are splitting that fare with the passenger, so four people. How much each?"
      tags: [sum]
      calls: ["calculator"]
      answer: {"contains": ["317.5"]}
  - - prompt: "Quel est notre hôtel partenaire à Madrid ?"
      tags: [opening]
      calls: [{"name": "find_hotel", "arguments": {"city": "Madrid"}}]
      answer: {"contains": ["Prado"], "language": "fr"}
    - prompt: "pardon, je voulais dire Oslo"
      tags: [correction]
      calls: [{"name": "find_hotel", "arguments": {"city": "Oslo"}}]
      answer: {"contains": ["Fjordhuset"], "language": "fr"}
    - prompt: "Ça fait combien pour six nuits ?"
      tags: [sum]
      calls: ["calculator"]
      answer: {"contains": ["984"], "language": "fr"}
    - prompt: "Parfait, merci beaucoup !"
      tags: [no-tool]
      calls: []
      answer: {"language": "fr"}
  - - prompt: "Convert 250 euros to US dollars."
      tags: [opening]
      calls: [{"name": "convert_currency", "arguments": {"amount": 250, "source": "EUR", "target": "USD"}}]
      answer: {"contains": ["270"]}
    - prompt: "and to yen"
      tags: [ellipsis]
      calls: [{"name": "convert_currency", "arguments": {"amount": 250, "source": "EUR", "target": "JPY"}}]
      answer: {"contains": ["40750"]}
    - prompt: "Argh, I misread the receipt, it's 350 not 250."
      tags: [correction]
      calls: [{"name": "convert_currency", "arguments": {"amount": 350, "source": "EUR", "target": "JPY"}}]
      answer: {"contains": ["57050"]}
    - prompt: "do we have a hotel in lisbon"
      tags: [new-topic]
      calls: [{"name": "find_hotel", "arguments": {"city": "Lisbon"}}]
      answer: {"contains": ["Casa Azul"]}
  - - prompt: "What's the fare on booking KX7Q2?"
      tags: [opening]
      calls: [{"name": "get_booking", "arguments": {"reference": "KX7Q2"}}]
      answer: {"contains": ["640"]}
    - prompt: "whose name is it under?"
      tags: [recall]
      answer: {"contains": ["Haddad"]}
    - prompt: "yep that's the one, cancel it"
      tags: [action]
      calls: [{"name": "cancel_booking", "arguments": {"reference": "KX7Q2"}}]
      answer: {"matches": "(?i)cancel|done", "excludes": ["sorry"]}
    - prompt: "Next customer wants to know where flight AF218 goes."
      tags: [new-topic]
      calls: [{"name": "get_flight_status", "arguments": {"flight_number": "AF218"}}]
      answer: {"contains": ["Oslo"]}
  - - prompt: "Peux-tu me donner la porte d'embarquement d'un vol ?"
      tags: [opening]
      calls: []
      answer: {"language": "fr"}
    - prompt: "c'est le IB905"
      tags: [supply]
      calls: [{"name": "get_flight_status", "arguments": {"flight_number": "IB905"}}]
      answer: {"contains": ["C7"], "language": "fr"}
    - prompt: "On a un hôtel là où il atterrit ?"
      tags: [pronoun]
      calls: [{"name": "find_hotel", "arguments": {"city": "Madrid"}}]
      answer: {"contains": ["Prado"], "language": "fr"}
    - prompt: "et à Oslo ?"
      tags: [ellipsis]
      calls: [{"name": "find_hotel", "arguments": {"city": "Oslo"}}]
      answer: {"contains": ["Fjordhuset"], "language": "fr"}
  - - prompt: "How much is a night at our Lisbon hotel?"
      tags: [opening]
      calls: [{"name": "find_hotel", "arguments": {"city": "Lisbon"}}]
      answer: {"contains": ["118"]}
    - prompt: "I also have a booking that needs cancelling."
      tags: [new-topic]
      calls: []
    - prompt: "Found it, sorry, it was at the bottom of the email: ZR5D4."
      tags: [supply]
      calls: [{"name": "cancel_booking", "arguments": {"reference": "ZR5D4"}}]
      answer: {"matches": "(?i)cancel|done", "excludes": ["sorry"]}
    - prompt: "what was that hotel called"
      tags: [recall]
      answer: {"contains": ["Casa Azul"]}
servers:
  - - prompt: "Which team owns atlas?"
      tags: [opening]
      calls: [{"name": "describe_server", "arguments": {"hostname": "atlas"}}]
      answer: {"contains": ["payments"]}
    - prompt: "who's on call for them"
      tags: [pronoun]
      calls: [{"name": "get_on_call", "arguments": {"team": {"contains": "payments"}}}]
      answer: {"contains": ["Ferreira"]}
    - prompt: "He says to go ahead and restart nginx on that box."
      tags: [action]
      calls: [{"name": "restart_service", "arguments": {"hostname": "atlas", "service": "nginx"}}]
      answer: {"matches": "(?i)restart|done", "excludes": ["sorry"]}
    - prompt: "phew, nice one"
      tags: [no-tool]
      calls: []
  - - prompt: "How much memory does boreas have?"
      tags: [opening]
      calls: [{"name": "describe_server", "arguments": {"hostname": "boreas"}}]
      answer: {"contains": ["256"]}
    - prompt: "And ceres?"
      tags: [ellipsis]
      calls: [{"name": "describe_server", "arguments": {"hostname": "ceres"}}]
      answer: {"contains": ["48"]}
    - prompt: "add those up for me"
      tags: [sum]
      calls: ["do_math"]
      answer: {"contains": ["304"]}
    - prompt: "Different thing: who is ticket 4821 assigned to?"
      tags: [new-topic]
      calls: [{"name": "read_ticket", "arguments": {"number": 4821}}]
      answer: {"contains": ["Raman"]}
  - - prompt: "What's the state of ticket 4907?"
      tags: [opening]
      calls: [{"name": "read_ticket", "arguments": {"number": 4907}}]
      answer: {"contains": ["resolved"]}
    - prompt: "typo, 5033"
      tags: [correction]
      calls: [{"name": "read_ticket", "arguments": {"number": 5033}}]
      answer: {"contains": ["waiting"]}
    - prompt: "Who has that one?"
      tags: [recall]
      answer: {"contains": ["Tanaka"]}
    - prompt: "restart redis on the server it mentions"
      tags: [action]
      calls: [{"name": "restart_service", "arguments": {"hostname": "ceres", "service": "redis"}}]
      answer: {"matches": "(?i)restart|done", "excludes": ["sorry"]}
  - - prompt: "Can you tell me who a ticket is assigned to?"
      tags: [opening]
      calls: []
    - prompt: "4907"
      tags: [supply]
      calls: [{"name": "read_ticket", "arguments": {"number": 4907}}]
      answer: {"contains": ["Weber"]}
    - prompt: "How much disk is in use on the machine it's about?"
      tags: [pronoun]
      calls: [{"name": "describe_server", "arguments": {"hostname": "boreas"}}]
      answer: {"contains": ["1530"]}
    - prompt: "so how many GB does that leave free"
      tags: [sum]
      calls: ["do_math"]
      answer: {"contains": ["470"]}
  - - prompt: "Qui est d'astreinte pour l'équipe mobile ?"
      tags: [opening]
      calls: [{"name": "get_on_call", "arguments": {"team": {"contains": "mobile"}}}]
      answer: {"contains": ["Olsen"], "language": "fr"}
    - prompt: "Non, excuse-moi, c'est l'équipe search qu'il me faut."
      tags: [correction]
      calls: [{"name": "get_on_call", "arguments": {"team": {"contains": "search"}}}]
      answer: {"contains": ["Diallo"], "language": "fr"}
    - prompt: "autre chose, combien de mémoire sur atlas ?"
      tags: [new-topic]
      calls: [{"name": "describe_server", "arguments": {"hostname": "atlas"}}]
      answer: {"contains": ["64"], "language": "fr"}
  - - prompt: "Who's on call for search today?"
      tags: [opening]
      calls: [{"name": "get_on_call", "arguments": {"team": {"contains": "search"}}}]
      answer: {"contains": ["Diallo"]}
    - prompt: "same for payments pls"
      tags: [ellipsis]
      calls: [{"name": "get_on_call", "arguments": {"team": {"contains": "payments"}}}]
      answer: {"contains": ["Ferreira"]}
    - prompt: "Now I need postgres restarted on one of the servers."
      tags: [new-topic]
      calls: []
    - prompt: "on boreas"
      tags: [supply]
      calls: [{"name": "restart_service", "arguments": {"hostname": "boreas", "service": "postgres"}}]
      answer: {"matches": "(?i)restart|done", "excludes": ["sorry"]}
  - - prompt: "How much disk is used on ceres?"
      tags: [opening]
      calls: [{"name": "describe_server", "arguments": {"hostname": "ceres"}}]
      answer: {"contains": ["87"]}
    - prompt: "My bad, the alert was actually about atlas, not ceres."
      tags: [correction]
      calls: [{"name": "describe_server", "arguments": {"hostname": "atlas"}}]
      answer: {"contains": ["412"]}
    - prompt: "If we clear out 135 GB of old logs there, how much will still be in use?"
      tags: [sum]
      calls: ["do_math"]
      answer: {"contains": ["277"]}
    - prompt: "actually never mind, i'll deal with it tomorrow"
      tags: [no-tool]
      calls: []
  - - prompt: "Which server is ticket 4821 about?"
      tags: [opening]
      calls: [{"name": "read_ticket", "arguments": {"number": 4821}}]
      answer: {"contains": ["atlas"]}
    - prompt: "what priority was it"
      tags: [recall]
      answer: {"contains": ["high"]}
    - prompt: "Right, restart the checkout service over there, please."
      tags: [action]
      calls: [{"name": "restart_service", "arguments": {"hostname": "atlas", "service": "checkout"}}]
      answer: {"matches": "(?i)restart|done", "excludes": ["sorry"]}
    - prompt: "While that comes back up, what does RAM stand for?"
      tags: [no-tool]
      calls: []
      answer: {"contains": ["memory"]}
  - - prompt: "Who is on call for payments?"
      tags: [opening]
      calls: [{"name": "get_on_call", "arguments": {"team": {"contains": "payments"}}}]
      answer: {"contains": ["Ferreira"]}
    - prompt: "can you look up a server's memory for me too"
      tags: [new-topic]
      calls: []
    - prompt: "It's the one called ceres."
      tags: [supply]
      calls: [{"name": "describe_server", "arguments": {"hostname": "ceres"}}]
      answer: {"contains": ["48"]}
