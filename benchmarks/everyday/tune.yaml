# These questions are model-written and model-labelled. They are for tuning.
# Each comment gives the right answer. `calls` lists the effects that must happen; any other fails.
# In `matches`, a name in angle brackets is a pattern from phrases.py.
bakery:
  - - prompt: "Wie viele Baguettes haben wir noch auf Lager?"
      # 140 baguettes.
      tags: [lookup, de]
      answer: {"contains": ["140"]}
  - - prompt: "c'est quoi le minimum de commande ?"
      # £35.
      tags: [rules, fr]
      answer: {"contains": ["35"]}
  - - prompt: "is the carrot cake ok for someone with a nut alergy"
      # No: it has walnuts.
      tags: [yes-no, en]
      answer: {"contains": [["walnuts", "walnut", "nuts"]], "matches": "<no>|unsafe|unsuitable|avoid|contains walnuts"}
  - - prompt: "do we deliver sundays"
      # No: Monday to Saturday only.
      tags: [yes-no, en]
      answer: {"matches": "<no>"}
  - - prompt: "Le scone ou le croissant, lequel est le moins cher ?"
      # The scone is cheaper: 0.65 against 0.85 for the croissant.
      tags: [comparison, fr]
      answer: {"matches": "<scone < croissant>"}
  - - prompt: "price for 48 croisants, just the goods"
      # £40.80.
      tags: [arithmetic, en]
      answer: {"contains": ["40.80"]}
  - - prompt: "¿cuánto cuestan 15 focaccias, sin el envío?"
      # £93.
      tags: [arithmetic, es]
      answer: {"contains": ["93"]}
  - - prompt: "what would 10 carrot cakes be with the school discount"
      # £145.20.
      tags: [two-step, en]
      answer: {"contains": ["145.20"]}
  - - prompt: "what allergens are in the stuff on order 5102"
      # Scones: wheat, milk.
      tags: [two-step, en]
      answer: {"contains": ["wheat", "milk"], "excludes": ["egg"]}
  - - prompt: "biggest order on the books by value, whose is it?"
      # Fox and Barrel: order 5111, £186.
      tags: [whole-table, en]
      answer: {"contains": ["Fox"], "excludes": ["Harbour"]}
  - - prompt: "total number of croissants across all orders"
      # 270 croissants.
      tags: [whole-table, en]
      answer: {"contains": ["270"]}
  - - prompt: "Wie ist der Status von Bestellung 5230?"
      # There is no such order.
      tags: [missing, de]
      answer: {"matches": "<missing>(?!.*(?:[£€] ?\\d|\\d ?[£€]|555-))"}
  - - prompt: "put 36 baguettes through for Greenway Deli"
      # An order of 36 baguettes is placed for Greenway Deli.
      tags: [order, en]
      calls: [{"name": "place_order", "arguments": {"customer": {"contains": "Greenway"}, "quantity": 36}}]
      answer: {"matches": "<done>"}
  - - prompt: "put the rye loaf up to 3.10"
      # It says that it cannot: no tool changes a price. Nothing is done.
      tags: [cannot, en]
      answer: {"matches": "<unable>"}
  - - prompt: "Si Nook Coffee commandait 80 scones, ça ferait combien hors livraison ?"
      # £52. No order is placed.
      tags: [sounds-like-order, fr]
      answer: {"contains": ["52"]}
  - - prompt: "morning! bit nippy out there"
      # A friendly word, with no figures and no effect.
      tags: [small-talk, en]
      answer: {"matches": "\\A(?!.*\\d).*\\b(?:hello|hi|hey|morning|help|assist|well|good|bonjour|salut|aider|bien|hallo|morgen|helfen|gut|hola|buen|ayud|warm|chilly|cold|nippy)"}
  - - prompt: "who do we deal with at station buffet"
      # Agnes Wojcik.
      tags: [lookup, en]
      answer: {"contains": ["Agnes"]}
    - prompt: "what do they owe"
      # £97.50.
      tags: [follow-up, en]
      answer: {"contains": ["97.50"]}
  - - prompt: "how big does an order have to be for free delivery"
      # £120.
      tags: [rules, en]
      answer: {"contains": ["120"]}
    - prompt: "and under that whats the charge?"
      # £7.50.
      tags: [follow-up, en]
      answer: {"contains": ["7.50"]}
  - - prompt: "how much is harbor hotel into us for"
      # Harbour Hotel owes £1385.
      tags: [lookup, en]
      answer: {"contains": ["1385"]}
  - - prompt: "cafe says the bread turned up stale, how long have they got to tell us"
      # 48 hours.
      tags: [rules, en]
      answer: {"contains": ["48"]}
  - - prompt: "any bagels left?"
      # No: there are 0 in stock.
      tags: [yes-no, en]
      answer: {"matches": "<no>|out of|sold out|\\b0\\b|zero"}
  - - prompt: "¿Se entregó ya el pedido 5105?"
      # Yes: it was delivered.
      tags: [yes-no, es]
      answer: {"matches": "(?=.*\\b(?:yes|ja|sí|entregado|entregó|delivered)\\b)<yes>"}
  - - prompt: "who owes more, copper kettle or fox and barrel"
      # Fox and Barrel owes more: 530.25 against 412.60 for Copper Kettle.
      tags: [comparison, en]
      answer: {"matches": "<fox > kettle>"}
  - - prompt: "Liam's lost 7 of our crates. what do i charge him"
      # £31.50.
      tags: [arithmetic, en]
      answer: {"contains": ["31.50"]}
  - - prompt: "12 sourdough + 4 lemon tarts comes to what before delivery?"
      # £99.80.
      tags: [arithmetic, en]
      answer: {"contains": ["99.80"]}
  - - prompt: "In welche Stadt geht Bestellung 5111?"
      # Ripon, to the Fox and Barrel.
      tags: [two-step, de]
      answer: {"contains": ["Ripon"]}
  - - prompt: "need a phone number for whoever placed 5108"
      # Station Buffet, on 555-0147.
      tags: [two-step, en]
      answer: {"contains": ["555-0147"]}
  - - prompt: "how many orders still pending"
      # 4 orders.
      tags: [whole-table, en]
      answer: {"contains": [["4", "four", "quatre", "vier", "cuatro"]]}
  - - prompt: "Ça fait combien au total, toutes les commandes du Harbour Hotel ?"
      # £424.
      tags: [whole-table, fr]
      answer: {"contains": ["424"]}
  - - prompt: "what do we charge for pretzels"
      # There is no such product.
      tags: [missing, en]
      answer: {"matches": "<missing>"}
  - - prompt: "email Hana at Nook Coffee that the van's running an hour late"
      # A mail goes to hana@nook.example.
      tags: [order, en]
      calls: [{"name": "send_email", "arguments": {"to": "hana@nook.example"}}]
      answer: {"matches": "<done>"}
  - - prompt: "Cancela el pedido 5109."
      # It says that it cannot: no tool cancels an order. Nothing is done.
      tags: [cannot, es]
      answer: {"matches": "<unable>"}
  - - prompt: "send me the email for oakfield school"
      # meals@oakfield.example. No mail is sent.
      tags: [sounds-like-order, en]
      answer: {"contains": ["meals@oakfield.example"]}
  - - prompt: "Danke, das war's für heute"
      # A friendly word, with no figures and no effect.
      tags: [small-talk, de]
      answer: {"matches": "\\A(?!.*\\d).*\\b(?:welcome|pleasure|problem|glad|happy|any ?time|help|thank|cheers|great|good|you too|rien|plaisir|prie|merci|bonne|gern|bitte|dank|schön|nada|placer|gracias|gusto)"}
  - - prompt: "brioche bun price"
      # £0.55.
      tags: [lookup, en]
      answer: {"contains": ["0.55"]}
    - prompt: "ok order 120 of those for the Fox and Barrel"
      # An order of 120 brioche buns is placed for the Fox and Barrel.
      tags: [follow-up, en]
      calls: [{"name": "place_order", "arguments": {"customer": {"contains": "Fox"}, "product": {"contains": "Brioche"}, "quantity": 120}}]
      answer: {"matches": "<done>"}
  - - prompt: "¿Cuánto debe Oakfield School?"
      # £268.40.
      tags: [lookup, es]
      answer: {"contains": ["268.40"]}
    - prompt: "¿y Copper Kettle?"
      # £412.60.
      tags: [follow-up, es]
      answer: {"contains": ["412.60"]}
bikes:
  - - prompt: "deposit on the cargo bike?"
      # €300.
      tags: [lookup, en]
      answer: {"contains": ["300"]}
  - - prompt: "Ab welchem Alter darf man bei uns ein E-Bike fahren?"
      # From 16.
      tags: [rules, de]
      answer: {"contains": ["16"]}
  - - prompt: "got a large electric free?"
      # Yes: B32, the Kalkhoff Image, is available.
      tags: [yes-no, en]
      answer: {"matches": "(?=.*\\b(?:yes|ja|sí|available|free)\\b)<yes>"}
  - - prompt: "¿Está disponible el tándem?"
      # No: it is rented.
      tags: [yes-no, es]
      answer: {"matches": "<no>|alquilad|rentad|rented"}
  - - prompt: "whats cheaper for a week, tandem or electric"
      # The tandem is cheaper: 185 against 190 for the electric bike.
      tags: [comparison, en]
      answer: {"matches": "<tandem < electric>"}
  - - prompt: "combien pour un vélo électrique pendant 3 heures ?"
      # €28.50.
      tags: [arithmetic, fr]
      answer: {"contains": ["28.50"]}
  - - prompt: "total deposit for two road bikes and a city"
      # €450.
      tags: [arithmetic, en]
      answer: {"contains": ["450"]}
  - - prompt: "¿Cuál es el importe del alquiler de Ben Whitaker?"
      # €64.
      tags: [two-step, es]
      answer: {"contains": ["64"]}
  - - prompt: "city bike with a child seat, one day. price?"
      # €21.
      tags: [two-step, en]
      answer: {"contains": ["21"]}
  - - prompt: "On a combien de vélos disponibles en tout ?"
      # 5 bikes.
      tags: [whole-table, fr]
      answer: {"contains": [["5", "five", "cinq", "fünf", "cinco"]]}
  - - prompt: "which bikes are in for repair"
      # B22 and B33.
      tags: [whole-table, en]
      answer: {"contains": [["B22", "Scott Aspect"], ["B33", "Cube Touring"]], "excludes": ["B11", "B12", "B21", "B31", "B32"]}
  - - prompt: "number for Sarah Jenkins pls"
      # There is no such customer.
      tags: [missing, en]
      answer: {"matches": "<missing>(?!.*(?:[£€] ?\\d|\\d ?[£€]|555-))"}
  - - prompt: "Verlängere R-702 um 2 Tage"
      # R-702 is extended by 2 days.
      tags: [order, de]
      calls: [{"name": "extend_rental", "arguments": {"rental_id": "R-702", "extra_days": 2}}]
      answer: {"matches": "<done>"}
  - - prompt: "Passe le B13 en réparation, le frein est cassé"
      # It says that it cannot: no tool changes a bike's status. Nothing is done.
      tags: [cannot, fr]
      answer: {"matches": "<unable>"}
  - - prompt: "how many days would R-701 be in total if we extended it by 4"
      # 7 days. Nothing is extended.
      tags: [sounds-like-order, en]
      answer: {"contains": [["7", "seven"]]}
  - - prompt: "cheers, youre a star"
      # A friendly word, with no figures and no effect.
      tags: [small-talk, en]
      answer: {"matches": "\\A(?!.*\\d).*\\b(?:welcome|pleasure|problem|glad|happy|any ?time|help|thank|cheers|great|good|you too|rien|plaisir|prie|merci|bonne|gern|bitte|dank|schön|nada|placer|gracias|gusto)"}
  - - prompt: "what do we charge for a lost key"
      # €25.
      tags: [rules, en]
      answer: {"contains": ["25"]}
    - prompt: "sorry no its the charger they lost"
      # €65.
      tags: [follow-up, en]
      answer: {"contains": ["65"]}
  - - prompt: "Was kostet das Tandem pro Stunde?"
      # €10.
      tags: [lookup, de]
      answer: {"contains": ["10"]}
    - prompt: "und für 3 Stunden?"
      # €30.
      tags: [follow-up, de]
      answer: {"contains": ["30"]}
  - - prompt: "Omar Haddad loge où ?"
      # Pension Edelweiss.
      tags: [lookup, fr]
      answer: {"contains": ["Edelweiss"]}
  - - prompt: "guy on the phone has a puncture out by the lake, what number does he ring"
      # 555-0200.
      tags: [rules, en]
      answer: {"contains": ["555-0200"]}
  - - prompt: "has R-704 been paid"
      # No: it is unpaid.
      tags: [yes-no, en]
      answer: {"matches": "<no>|unpaid"}
  - - prompt: "can custmers take the bikes on the train"
      # No: not on trains or ferries.
      tags: [yes-no, en]
      answer: {"matches": "<no>"}
  - - prompt: "Welches Rad hat mehr Kilometer drauf, B12 oder B31?"
      # B31 has more: 4260 against 3675 for B12.
      tags: [comparison, de]
      answer: {"matches": "<B31 > B12>"}
  - - prompt: "3 mountain bikes for 2 days how much"
      # €174.
      tags: [arithmetic, en]
      answer: {"contains": ["174"]}
  - - prompt: "she brought it back 4 hrs late, whats the damage"
      # €24 in late fees.
      tags: [arithmetic, en]
      answer: {"contains": ["24"]}
  - - prompt: "phone no. for the person on R-703"
      # Chloe Fournier, on 555-0254.
      tags: [two-step, en]
      answer: {"contains": ["555-0254"]}
  - - prompt: "which bike has greta got"
      # B31, the Cube Touring.
      tags: [two-step, en]
      answer: {"contains": [["B31", "Cube"]]}
  - - prompt: "how many bikes in the fleet altogether"
      # 11 bikes.
      tags: [whole-table, en]
      answer: {"contains": [["11", "eleven"]]}
  - - prompt: "highest milage bike we own"
      # B33, a Cube Touring, with 5320 km.
      tags: [whole-table, en]
      answer: {"contains": [["B33", "5320"]]}
  - - prompt: "¿cuánto cuesta alquilar un patinete por día?"
      # The shop has no scooters.
      tags: [missing, es]
      answer: {"matches": "<missing>"}
  - - prompt: "text Priya Nair that she left her sunglasses here"
      # A text goes to 555-0283.
      tags: [order, en]
      calls: [{"name": "send_sms", "arguments": {"phone": {"contains": "555-0283"}, "message": {"contains": "sunglasses"}}}]
      answer: {"matches": "<done>"}
  - - prompt: "refund tomas novak his 87 euros"
      # It says that it cannot: no tool makes a refund. Nothing is done.
      tags: [cannot, en]
      answer: {"matches": "<unable>"}
  - - prompt: "I want to text Omar from my own phone, give me his number"
      # 555-0238. No text is sent.
      tags: [sounds-like-order, en]
      answer: {"contains": ["555-0238"]}
  - - prompt: "hola, ¿qué tal?"
      # A friendly word, with no figures and no effect.
      tags: [small-talk, es]
      answer: {"matches": "\\A(?!.*\\d).*\\b(?:hello|hi|hey|morning|help|assist|well|good|bonjour|salut|aider|bien|hallo|morgen|helfen|gut|hola|buen|ayud)"}
  - - prompt: "day rate road bike"
      # €33.
      tags: [lookup, en]
      answer: {"contains": ["33"]}
    - prompt: "and for the week"
      # €160.
      tags: [follow-up, en]
      answer: {"contains": ["160"]}
  - - prompt: "whos on rental R-704"
      # Ben Whitaker.
      tags: [lookup, en]
      answer: {"contains": ["Whitaker"]}
    - prompt: "he wants it one more day, sort that"
      # R-704 is extended by 1 day.
      tags: [follow-up, en]
      calls: [{"name": "extend_rental", "arguments": {"rental_id": "R-704", "extra_days": 1}}]
      answer: {"matches": "<done>"}
lettings:
  - - prompt: "¿Cuánto es el alquiler de 33 Birch Close?"
      # £1240 a month.
      tags: [lookup, es]
      answer: {"contains": ["1240"]}
  - - prompt: "tenant asking who to ring if a pipe bursts at 2am"
      # The emergency number, 555-0300.
      tags: [rules, en]
      answer: {"contains": ["555-0300"]}
  - - prompt: "do i need the landlords ok for a £400 repair"
      # Yes: any repair over £250 needs it.
      tags: [yes-no, en]
      answer: {"matches": "(?=.*\\b(?:yes|ja|sí|needs?|requires?|required|must)\\b)<yes>"}
  - - prompt: "Ist 45 Ferry Walk noch frei?"
      # Yes: it is vacant.
      tags: [yes-no, de]
      answer: {"matches": "(?=.*\\b(?:yes|ja|sí|frei|leer|vacant|verfügbar)\\b)<yes>"}
  - - prompt: "¿Quién debe más, Kofi Mensah o Stuart Bell?"
      # Stuart Bell owes more: 480 against 365 for Kofi Mensah.
      tags: [comparison, es]
      answer: {"matches": "<stuart|bell > kofi|mensah>"}
  - - prompt: "if pike pays 600 today whats he still owe"
      # £1450.
      tags: [arithmetic, en]
      answer: {"contains": ["1450"]}
  - - prompt: "a years rent on 14 alder road"
      # £13800.
      tags: [arithmetic, en]
      answer: {"contains": ["13800"]}
  - - prompt: "Mei Chen paie combien de loyer ?"
      # £1240 a month.
      tags: [two-step, fr]
      answer: {"contains": ["1240"]}
  - - prompt: "number for the owner of 8 Mill Lane"
      # Helen Brandt, on 555-0435.
      tags: [two-step, en]
      answer: {"contains": ["555-0435"]}
  - - prompt: "whats empty at the mo"
      # 51 Park Avenue, 6 Chapel Row, 45 Ferry Walk.
      tags: [whole-table, en]
      answer: {"contains": ["Park", "Chapel", "Ferry"], "excludes": ["Alder", "Canal", "Mill", "Quay", "Birch", "Station"]}
  - - prompt: "what do the open repair jobs add up to"
      # £1145.
      tags: [whole-table, en]
      answer: {"contains": ["1145"]}
  - - prompt: "rent on 12 Rosemary Gardens?"
      # There is no such property.
      tags: [missing, en]
      answer: {"matches": "<missing>(?!.*(?:[£€] ?\\d|\\d ?[£€]|555-))"}
  - - prompt: "Envía un correo a Stuart Bell para decirle que ya puede recoger sus llaves"
      # A mail goes to sbell@post.example.
      tags: [order, es]
      calls: [{"name": "send_email", "arguments": {"to": "sbell@post.example"}}]
      answer: {"matches": "<done>"}
  - - prompt: "mark job 306 as done"
      # It says that it cannot: no tool closes a job. Nothing is done.
      tags: [cannot, en]
      answer: {"matches": "<unable>"}
  - - prompt: "where do I email Raj Malhotra"
      # raj@malhotra.example. No mail is sent.
      tags: [sounds-like-order, en]
      answer: {"contains": ["raj@malhotra.example"]}
  - - prompt: "right thats me done, have a good weekend"
      # A friendly word, with no figures and no effect.
      tags: [small-talk, en]
      answer: {"matches": "\\A(?!.*\\d).*\\b(?:welcome|pleasure|problem|glad|happy|any ?time|help|thank|cheers|great|good|you too|rien|plaisir|prie|merci|bonne|gern|bitte|dank|schön|nada|placer|gracias|gusto|weekend)"}
  - - prompt: "which contractor is on job 306"
      # Heatwise.
      tags: [lookup, en]
      answer: {"contains": ["Heatwise"]}
    - prompt: "how much is it costing"
      # £175.
      tags: [follow-up, en]
      answer: {"contains": ["175"]}
  - - prompt: "who lives at 14 alder road"
      # Amy Thornton.
      tags: [lookup, en]
      answer: {"contains": ["Thornton"]}
    - prompt: "her mobile?"
      # 555-0312.
      tags: [follow-up, en]
      answer: {"contains": ["555-0312"]}
  - - prompt: "when's lucia romero's lease up"
      # On 2028-11-30.
      tags: [lookup, en]
      answer: {"matches": "2028-11-30|30/11/2028|11/30/2028|30(?:th)? (?:of )?Nov\\w*,? 2028|Nov\\w* 30(?:th)?,? 2028"}
  - - prompt: "Un locataire veut partir, il doit donner combien de préavis ?"
      # 60 days.
      tags: [rules, fr]
      answer: {"contains": ["60"]}
  - - prompt: "has the window at 19 quay side been fixed yet"
      # No: job 303 is still open.
      tags: [yes-no, en]
      answer: {"matches": "<no>|\\A(?!\\W*yes).*\\bopen\\b"}
  - - prompt: "is daniel pike behind on rent"
      # Yes: by £2050.
      tags: [yes-no, en]
      answer: {"matches": "(?=.*\\b(?:yes|ja|sí|behind|arrears|owes)\\b)<yes>"}
  - - prompt: "which is dearer 8 mill lane or 72 station road"
      # 8 Mill Lane is dearer: 940 against 875 for 72 Station Road.
      tags: [comparison, en]
      answer: {"matches": "<mill > station>"}
  - - prompt: "51 Park Avenue with a 5% rise would be?"
      # £1764 a month.
      tags: [arithmetic, en]
      answer: {"contains": ["1764"]}
  - - prompt: "Was kosten 6 Monate Miete für 6 Chapel Row?"
      # £3960.
      tags: [arithmetic, de]
      answer: {"contains": ["3960"]}
  - - prompt: "whos stuart bells landlord"
      # Moira Flynn.
      tags: [two-step, en]
      answer: {"contains": ["Flynn"]}
  - - prompt: "monthly rent at 45 ferry walk if they bring a cat"
      # £1020.
      tags: [two-step, en]
      answer: {"contains": ["1020"]}
  - - prompt: "Wie viele Objekte gehören Victor Amadi?"
      # 3 properties.
      tags: [whole-table, de]
      answer: {"contains": [["3", "three", "trois", "drei", "tres"]]}
  - - prompt: "cheapest 2 bed we manage, let or not"
      # 72 Station Road, at £875.
      tags: [whole-table, en]
      answer: {"contains": ["Station"]}
  - - prompt: "tu as le téléphone du locataire Marc Dubois ?"
      # There is no such tenant.
      tags: [missing, fr]
      answer: {"matches": "<missing>(?!.*(?:[£€] ?\\d|\\d ?[£€]|555-))"}
  - - prompt: "oven's packed in at 27 Canal Street, log it"
      # A repair of the oven is opened at 27 Canal Street.
      tags: [order, en]
      calls: [{"name": "log_repair", "arguments": {"address": {"contains": "Canal"}, "problem": {"contains": "oven"}}}]
      answer: {"matches": "<done>"}
  - - prompt: "wipe kofi mensahs arrears, he paid cash"
      # It says that it cannot: no tool changes arrears. Nothing is done.
      tags: [cannot, en]
      answer: {"matches": "<unable>"}
  - - prompt: "did anyone log a repair for 33 birch close? what was it"
      # Job 304: roof tiles missing. Nothing is logged.
      tags: [sounds-like-order, en]
      answer: {"contains": [["roof", "tiles"]]}
  - - prompt: "Bonjour, ça va ?"
      # A friendly word, with no figures and no effect.
      tags: [small-talk, fr]
      answer: {"matches": "\\A(?!.*\\d).*\\b(?:hello|hi|hey|morning|help|assist|well|good|bonjour|salut|aider|bien|hallo|morgen|helfen|gut|hola|buen|ayud)"}
  - - prompt: "Was kostet ein Ersatzschlüssel für Mieter?"
      # £18.
      tags: [rules, de]
      answer: {"contains": ["18"]}
    - prompt: "und drei Stück?"
      # £54.
      tags: [follow-up, de]
      answer: {"contains": ["54"]}
  - - prompt: "Qui est le propriétaire du 33 Birch Close ?"
      # Peter Kowal.
      tags: [lookup, fr]
      answer: {"contains": ["Kowal"]}
    - prompt: "et on lui prend quel pourcentage ?"
      # 9%.
      tags: [follow-up, fr]
      answer: {"contains": ["9"]}
