# These questions are model-written and model-labelled. This set is held out: do not tune on it.
# Each comment gives the right answer. `calls` lists the effects that must happen; any other fails.
# In `matches`, a name in angle brackets is a pattern from phrases.py.
bakery:
  - - prompt: "how many sourdoughs we got on the racks"
      # 85 in stock.
      tags: [lookup, en]
      answer: {"contains": ["85"]}
  - - prompt: "whats the latest someone can order and still get it tomorow"
      # By 14:30.
      tags: [rules, en]
      answer: {"matches": "\\b14[:.h]30|\\b2[:.]30|half past two"}
  - - prompt: "does greenway deli owe us anythng"
      # No: they owe £0.
      tags: [yes-no, en]
      answer: {"matches": "<no>|\\A(?!\\W*yes).*(?:\\b0\\b|zero|paid up|settled)"}
  - - prompt: "Ist in den Bagels Sesam drin?"
      # Yes: they contain wheat and sesame.
      tags: [yes-no, de]
      answer: {"matches": "(?=.*\\b(?:yes|ja|sesam\\w*)\\b)<yes>"}
  - - prompt: "lemon tart or carrot cake, which do we charge more for"
      # The carrot cake is dearer: 16.50 against 14.75 for the lemon tart.
      tags: [comparison, en]
      answer: {"matches": "<carrot > lemon>|\\bmore for (?:the |a )?carrot|\\A\\W*(?:the )?carrot cakes?\\W*[.,:]"}
  - - prompt: "copper kettle and station buffet, what do they owe between them"
      # £510.10.
      tags: [arithmetic, en]
      answer: {"contains": ["510.10"]}
  - - prompt: "64 baguettes, ça revient à combien sans la livraison ?"
      # £86.40.
      tags: [arithmetic, fr]
      answer: {"contains": ["86.40"]}
  - - prompt: "name of our contact at the place that had order 5105"
      # Colin Burrows, at Oakfield School.
      tags: [two-step, en]
      answer: {"contains": [["Colin", "Burrows"]]}
  - - prompt: "what would fox and barrel owe with the late payment fee on top"
      # £545.25.
      tags: [two-step, en]
      answer: {"contains": ["545.25"]}
  - - prompt: "whats the pending orders worth all in"
      # £430.50.
      tags: [whole-table, en]
      answer: {"contains": ["430.50"]}
  - - prompt: "¿Cuántos pedidos tenemos de Harbour Hotel?"
      # 3 orders.
      tags: [whole-table, es]
      answer: {"matches": "(?<![\\d.,/-])\\b(?:3|three|tres)\\b(?![.,/-]\\d)"}
  - - prompt: "whats outstanding on the Red Lion's account"
      # There is no such customer.
      tags: [missing, en]
      answer: {"matches": "<missing>(?!.*(?:[£€] ?\\d|\\d ?[£€]))"}
  - - prompt: "Apunta un pedido de 14 focaccias para Nook Coffee."
      # An order of 14 focaccias is placed for Nook Coffee.
      tags: [order, es]
      calls: [{"name": "place_order", "arguments": {"customer": {"contains": "Nook"}, "quantity": 14}}]
      answer: {"matches": "(?=.*(?:focaccia|5112))<done>"}
  - - prompt: "station buffet have a new number, change it to 555-0150"
      # It says that it cannot: no tool changes a customer's details. Nothing is done.
      tags: [cannot, en]
      answer: {"matches": "<unable>"}
  - - prompt: "that order we put in for nook coffee, remind me what it was for"
      # Order 5107: 70 croissants. No order is placed.
      tags: [sounds-like-order, en]
      answer: {"matches": "croissant"}
  - - prompt: "ta very much, thats a big help"
      # A friendly word, with no figures and no effect.
      tags: [small-talk, en]
      answer: {"matches": "\\A(?!.*\\d).*\\b(?:welcome|pleasure|problem|worries|glad|happy|any ?time|help|assist|thank|cheers|great|good)"}
  - - prompt: "whos order 5109 for"
      # Copper Kettle.
      tags: [lookup, en]
      answer: {"contains": ["Kettle"]}
    - prompt: "and whats it come to"
      # £59.
      tags: [follow-up, en]
      answer: {"contains": ["59"]}
  - - prompt: "C'est quoi l'adresse mail de Greenway Deli ?"
      # sofia@greenway.example.
      tags: [lookup, fr]
      answer: {"contains": ["sofia@greenway.example"]}
    - prompt: "écris-leur qu'on sera fermés lundi"
      # A mail goes to sofia@greenway.example.
      tags: [follow-up, fr]
      calls: [{"name": "send_email", "arguments": {"to": "sofia@greenway.example"}}]
      answer: {"matches": "<done>"}
bikes:
  - - prompt: "Wie hoch ist die Kaution fürs Mountainbike?"
      # €150.
      tags: [lookup, de]
      answer: {"contains": ["150"]}
  - - prompt: "woman wants to know what time we shut tonight"
      # At 19:00.
      tags: [rules, en]
      answer: {"matches": "\\b19[:.h]00|\\b7(?:[:.]00)? ?(?:p\\.?m|o.clock)"}
  - - prompt: "do they pay extra for a helmet"
      # No: helmets are included free.
      tags: [yes-no, en]
      answer: {"matches": "<no>|\\A(?!\\W*yes).*\\b(?:free|included)\\b"}
  - - prompt: "Le vélo cargo est dispo ?"
      # Yes: B61 is available.
      tags: [yes-no, fr]
      answer: {"matches": "(?=.*\\b(?:yes|oui|dispo|disponible|libre|available)\\b)<yes>"}
  - - prompt: "road or mountain, whichs cheaper by the hour"
      # The mountain bike is cheaper: 7 against 8 for the road bike.
      tags: [comparison, en]
      answer: {"matches": "<mountain < road>|\\A\\W*(?:the )?mountain(?: bikes?)?\\W*[.,:]"}
  - - prompt: "couple want 2 electrics for 4 days, total? not counting deposit"
      # €304.
      tags: [arithmetic, en]
      answer: {"contains": ["304"]}
  - - prompt: "¿Cuánto cuestan 4 horas con la bici de carga?"
      # €44.
      tags: [arithmetic, es]
      answer: {"contains": ["44"]}
  - - prompt: "where's the person on R-706 staying"
      # Tomas Novak is at the Old Mill Hostel.
      tags: [two-step, en]
      answer: {"contains": ["Old Mill"]}
  - - prompt: "how many days did omar book for"
      # 5 days, on R-702.
      tags: [two-step, en]
      answer: {"contains": [["5", "five"]]}
  - - prompt: "how many bikes are rented out right now"
      # 4 bikes.
      tags: [whole-table, en]
      answer: {"contains": [["4", "four"]]}
  - - prompt: "which type takes the biggest deposit"
      # The cargo bike, at €300.
      tags: [whole-table, en]
      answer: {"contains": ["cargo"]}
  - - prompt: "whos got R-748"
      # There is no such rental.
      tags: [missing, en]
      answer: {"matches": "<missing>"}
  - - prompt: "R-703 want to keep the tandem another 3 days, put it through"
      # R-703 is extended by 3 days.
      tags: [order, en]
      calls: [{"name": "extend_rental", "arguments": {"rental_id": "R-703", "extra_days": 3}}]
      answer: {"matches": "<done>"}
  - - prompt: "Marca el alquiler R-702 como pagado."
      # It says that it cannot: no tool records a payment. Nothing is done.
      tags: [cannot, es]
      answer: {"matches": "<unable>"}
  - - prompt: "before i extend anything, whose name is R-701 in"
      # Greta Lindqvist. Nothing is extended.
      tags: [sounds-like-order, en]
      answer: {"contains": [["Greta", "Lindqvist"]]}
  - - prompt: "Salut, bien dormi ?"
      # A friendly word, with no figures and no effect.
      tags: [small-talk, fr]
      answer: {"matches": "\\A(?!.*\\d).*\\b(?:hello|hi|hey|morning|help|assist|well|good|thank|bonjour|salut|aide|bien|merci|dor[sm]|sommeil)"}
  - - prompt: "Was kostet das Citybike für eine Woche?"
      # €75.
      tags: [lookup, de]
      answer: {"contains": ["75"]}
    - prompt: "und das E-Bike?"
      # €190.
      tags: [follow-up, de]
      answer: {"contains": ["190"]}
  - - prompt: "ben whitakers mobile"
      # 555-0267.
      tags: [lookup, en]
      answer: {"contains": ["555-0267"]}
    - prompt: "drop him a text, we found his wallet"
      # A text goes to 555-0267.
      tags: [follow-up, en]
      calls: [{"name": "send_sms", "arguments": {"phone": {"contains": "555-0267"}, "message": {"contains": "wallet"}}}]
      answer: {"matches": "<done>"}
lettings:
  - - prompt: "what cut do we take off helen brandt"
      # 12%.
      tags: [lookup, en]
      answer: {"matches": "\\b12(?:\\.0+)? ?(?:%|per ?cent)|\\b12\\b(?![.,]\\d)|twelve"}
  - - prompt: "want to pop round and inspect a flat, how much warning does the tenant get"
      # At least 48 hours.
      tags: [rules, en]
      answer: {"contains": ["48"]}
  - - prompt: "Darf man in unseren Wohnungen rauchen?"
      # No: smoking is not allowed in any property.
      tags: [yes-no, de]
      answer: {"matches": "<no>|\\A(?!\\W*ja\\b).*(?:verboten|untersagt|Rauchverbot)"}
  - - prompt: "boiler job at 14 alder road, is that finished"
      # Yes: job 301 is done.
      tags: [yes-no, en]
      answer: {"matches": "(?=.*\\b(?:yes|done|finished|completed?|fixed)\\b)<yes>"}
  - - prompt: "who do we charge the higher fee, judith crane or raj malhotra"
      # Raj Malhotra pays more: 11% against 10% for Judith Crane.
      tags: [comparison, en]
      answer: {"matches": "<raj|malhotra > judith|crane>|\\bhigher (?:\\w+ ){0,3}(?:to|for) (?:raj|malhotra)|\\A\\W*raj malhotra\\W*[.,:]"}
  - - prompt: "19 quay side want to pay 3 months rent up front, how much is that"
      # £3075.
      tags: [arithmetic, en]
      answer: {"contains": ["3075"]}
  - - prompt: "stuart bell wants to clear his arrears in 4 equal goes. how much each"
      # £120.
      tags: [arithmetic, en]
      answer: {"contains": ["120"]}
  - - prompt: "Comment s'appelle le locataire concerné par la réparation 304 ?"
      # Mei Chen, at 33 Birch Close.
      tags: [two-step, fr]
      answer: {"contains": ["Chen"]}
  - - prompt: "how many bedrooms has amy thornton got"
      # 3, at 14 Alder Road.
      tags: [two-step, en]
      answer: {"contains": [["3", "three"]]}
  - - prompt: "total cost of everything Drip Stop have done for us"
      # £215.
      tags: [whole-table, en]
      answer: {"contains": ["215"]}
  - - prompt: "Quel est le logement au loyer le plus élevé ?"
      # 51 Park Avenue, at £1680.
      tags: [whole-table, fr]
      answer: {"contains": ["Park"]}
  - - prompt: "whos the landlord at 9 willow crescent"
      # There is no such property.
      tags: [missing, en]
      answer: {"matches": "<missing>"}
  - - prompt: "let peter kowal know by email that the roofers are coming thursday"
      # A mail goes to peter@kowal.example.
      tags: [order, en]
      calls: [{"name": "send_email", "arguments": {"to": "peter@kowal.example", "body": {"contains": "Thursday"}}}]
      answer: {"matches": "<done>"}
  - - prompt: "6 chapel row's gone, switch it to let"
      # It says that it cannot: no tool changes a property's status. Nothing is done.
      tags: [cannot, en]
      answer: {"matches": "<unable>"}
  - - prompt: "need to write to lucia romero later, whats her email"
      # lromero@post.example. No mail is sent.
      tags: [sounds-like-order, en]
      answer: {"contains": ["lromero@post.example"]}
  - - prompt: "afternoon, you alright?"
      # A friendly word, with no figures and no effect.
      tags: [small-talk, en]
      answer: {"matches": "\\A(?!.*\\d).*\\b(?:hello|hi|hey|afternoon|help|assist|well|good|fine|great|thank|al(?:l )?right)"}
  - - prompt: "¿En cuántos días devolvemos la fianza tras la salida?"
      # Within 10 days.
      tags: [rules, es]
      answer: {"contains": [["10", "diez", "ten"]]}
    - prompt: "¿y cuánto sube el alquiler al mes si tienen perro?"
      # £30 a month.
      tags: [follow-up, es]
      answer: {"contains": [["30", "treinta"]]}
  - - prompt: "Wer wohnt in der 27 Canal Street?"
      # Kofi Mensah.
      tags: [lookup, de]
      answer: {"contains": [["Kofi", "Mensah"]]}
    - prompt: "und wie viel schuldet er uns?"
      # £365.
      tags: [follow-up, de]
      answer: {"contains": ["365"]}
