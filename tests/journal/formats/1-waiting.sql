BEGIN TRANSACTION;
CREATE TABLE handrail_events (
	run_id TEXT NOT NULL, 
	seq INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	link TEXT NOT NULL, 
	PRIMARY KEY (run_id, seq)
);
INSERT INTO "handrail_events" VALUES('557528151a8ad96a',1,'RunStarted','8bfa8b16458f8f7cabcb95ef39bbbdecafaef7b791206cf8cb251b44506e2e0a','9b36df0ee2b2a7dfa1d61c3c0aa85bf8081dbb37b0d4866fcbebc451bba1ec53');
INSERT INTO "handrail_events" VALUES('557528151a8ad96a',2,'ModelReplied','348717f2e4ed1c9582bb46d6c81d9db16e677871b7ed6363baf150afd9dfaa34','6ff165308c5d6e235aaec25c653a28728f8888f7e2de4b5fce96485e9866b841');
INSERT INTO "handrail_events" VALUES('557528151a8ad96a',3,'CallRequested','46f429b121501b55371360e0e996292df2be4c27665433de16517c5589d835a1','c73d4113ea807ce90297a401add20dac0162da9b774059b1c2017980b2c543e1');
INSERT INTO "handrail_events" VALUES('557528151a8ad96a',4,'CallValidated','d9087d1f1f47d1b32b5ec38ff22a5d6bb881db33d901df2d616375cfff9206bc','e44ac9eb22f670da28c5b890cdfb8436769004afdc91da29073be6adf1802ee1');
INSERT INTO "handrail_events" VALUES('557528151a8ad96a',5,'CallAllowed','79e40037eb520ef213683fe15f09059f5322361312562c07c16b4757128c42ae','23c8126e5422b862deef101fed7b49fa422f27f062e009bb5a0837e24f60e901');
INSERT INTO "handrail_events" VALUES('557528151a8ad96a',6,'CallStarted','6af63b1434a2dcaeef36b1ac423cf117399efbecbc0d226c4407670fceecffc9','ffef5903f64ab736ac221ef1feaf3fc190df65c8ff53225ce87007b5ecc82858');
INSERT INTO "handrail_events" VALUES('557528151a8ad96a',7,'CallSucceeded','4c93b018047b30535845facef0715cbd807595c6ff971255f7cfc082267fb80f','a779467b0bb79ee0601798e92ea9c25b498129630beb25747ece32eaefbeddd7');
INSERT INTO "handrail_events" VALUES('557528151a8ad96a',8,'ModelReplied','0c3087108e2dae9cb890baacbbac91431019734642975bde2e86dea9e0bcea67','9ff66f57d8dd4ff651bda69bf6f69bc9b9602f7ba7a025751bc017a8f84de840');
INSERT INTO "handrail_events" VALUES('557528151a8ad96a',9,'RunFinished','3c2bebf62951380840a8721ba57a2d691fc9894db6f7bf0cb0d872ac8e0322c0','82b35fa5a8681dae457ac3143c1e7ecec662a113264d9b7dd0e6f1dbb4a70b8b');
INSERT INTO "handrail_events" VALUES('6ded62bb8fd69836',1,'RunStarted','4886e5f33da4c48a693e4339b41315c680ab9f406a43d54e8f7713cc485240c6','350837a4ef0982ba406cfadb689afe0a7c2d40651b2acc9de5ebb83e581351a9');
INSERT INTO "handrail_events" VALUES('6ded62bb8fd69836',2,'ModelReplied','62a10733674c426cb36e1528cf39101234aeab31c6849c80d185ee1caa35d68f','1e6954cc316c812bdf9ef0382c114eaa0984381018b40be220e08c940dd3f41f');
INSERT INTO "handrail_events" VALUES('6ded62bb8fd69836',3,'CallRequested','baadec9128578fe826177e9a9f1078f57c5074940c0c6d47efcca8f52f508a2f','57d35c321b1398e23ce33a825ebce284d716ba17cebdec6ac4a213a90b79db45');
INSERT INTO "handrail_events" VALUES('6ded62bb8fd69836',4,'CallValidated','b17425dca30200d869550522ceb0ddf9ab53b1a42e2f23791a2d0f6e5b57a4ff','4637ee73d307962b96171ab0d00e6636563c49d79bc7f0d9e28fdd76afde4f9c');
INSERT INTO "handrail_events" VALUES('6ded62bb8fd69836',5,'CallHeld','deb3d43936a8000f643bd3c5566fce0ab3068a4dbe51e7015f1fb5e42fd2d301','dec9dc31568f863e54f71c2c0ebabc0b9dd309dd18f94bb4a7b2fec4fafd5aaf');
INSERT INTO "handrail_events" VALUES('063479420bb23040',1,'RunStarted','df7511572d02cd3fadb9b698aeef6077c9fabd9fc44f3d8abef877fcccdf6141','8442b3cbd651f85daa39558354067874991b5257dfdc41dd5a26128bc2b8f998');
INSERT INTO "handrail_events" VALUES('063479420bb23040',2,'ModelReplied','6c54211c86195a6d1b8bcc30cd15292a552f30e2f5788f15516fa2d5f5861f2f','0c2429e6129c7b40fe03b91b91da1b750ef98355e12d4e47dcbb2e523aa495ba');
INSERT INTO "handrail_events" VALUES('063479420bb23040',3,'CallRequested','2f0da21bc59b5d29edeff2eca57a54e351c15208665e16d39b5c916503c6eeef','6748ee1e8180f113e5acc9950dc2a6f8ee5d798a4c3fec51ca64ba338e9de843');
INSERT INTO "handrail_events" VALUES('063479420bb23040',4,'CallValidated','e34864064dcdc00efb3daadb1330c64fbf500f777b170f8702f77dc3d3597432','96a00d6917469a803b526738e543b5846ca664ae9955ae776b9c9a0469f54ac0');
INSERT INTO "handrail_events" VALUES('063479420bb23040',5,'CallHeld','75ec68c1c6d43f5eec90da53987b41ea72612d67b35d6671d57a7e2480bd34a7','5ae4c2bbe2773b515a20b1086062a6298b9374c914c5f0e130f735f1ab19e59c');
INSERT INTO "handrail_events" VALUES('063479420bb23040',6,'CallEdited','698c6855fd68bc7b36474a4554a9dfaa657ebbc1be757df8038ea05796098dc2','c7a9da04244d43cb247f74ea1e52efd3aef9d19b6b6096b9445614f24117a5b5');
INSERT INTO "handrail_events" VALUES('063479420bb23040',7,'CallApproved','5b863cc0015b9a4b9671070f692f3741abf51bc15d36c2d5c31bdb2a5f14cc52','804ff1d836e26fc2b015b5607fcd96421e8edf8ea907ecd036042b8dc736c246');
CREATE TABLE handrail_format (
	version INTEGER NOT NULL
);
INSERT INTO "handrail_format" VALUES(1);
CREATE TABLE handrail_payloads (
	run_id TEXT NOT NULL, 
	seq INTEGER NOT NULL, 
	salt TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (run_id, seq)
);
INSERT INTO "handrail_payloads" VALUES('557528151a8ad96a',1,'38a6972b2cd966000498e723769ed6f0','{"at":"2027-01-04T12:46:23.600157Z","run_id":"557528151a8ad96a","prompt":"Spent","agent":"agent","model":"scripted","instructions":"","tools":[{"name":"refund","description":"Refund a client.","input_schema":{"type":"object","properties":{"client":{"type":"string"},"amount":{"type":"number"}},"required":["client","amount"],"additionalProperties":false},"output_schema":{"type":"string"}}],"principal":{"id":"ann","roles":[]},"continues":null,"parent":null,"tool_choice":"auto","output":null,"has_deps":false,"untrusted":"","origin":""}');
INSERT INTO "handrail_payloads" VALUES('557528151a8ad96a',2,'7e424de8f8250a47258ace1f8b6a9948','{"at":"2027-01-04T12:46:23.615673Z","reply":{"text":"","calls":[{"name":"refund","arguments":"{\"client\": \"Spent\", \"amount\": 100}","wire_id":"6b7178448"}],"stop":"complete","usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0},"opaque":null,"model":""},"seconds":0.00012368200009404973}');
INSERT INTO "handrail_payloads" VALUES('557528151a8ad96a',3,'30e2ac34275d3e8df5f12f893ec815b2','{"at":"2027-01-04T12:46:23.615673Z","call_id":"557528151a8ad96a-1","name":"refund","arguments":"{\"client\": \"Spent\", \"amount\": 100}","wire_id":"6b7178448"}');
INSERT INTO "handrail_payloads" VALUES('557528151a8ad96a',4,'37ebccf2232ff5e6e88a6ed905821572','{"at":"2027-01-04T12:46:23.615673Z","call_id":"557528151a8ad96a-1","arguments":"{\"client\": \"Spent\", \"amount\": 100}","fingerprint":"106ef3a32d7495ebfe31cb55040e75b4074d31398247054fdd4e80ce0dba69ef","declaration":{"effect":"irreversible","trusted":false,"outbound":false,"targets":[],"idempotent":false,"assumed":false,"delegates":false}}');
INSERT INTO "handrail_payloads" VALUES('557528151a8ad96a',5,'6287d5cc35c80006e3baafe68a5abfa9','{"at":"2027-01-04T12:46:23.615673Z","call_id":"557528151a8ad96a-1","reason":"the rule \"allow refund (rule 1)\" waives the approval (refund cannot be undone)","rule":"allow refund (rule 1)","terms":{"roles":[["finance"]],"not_requester":false}}');
INSERT INTO "handrail_payloads" VALUES('557528151a8ad96a',6,'0b6f9863d848d0138adcc29497efac7d','{"at":"2027-01-04T12:46:23.624952Z","call_id":"557528151a8ad96a-1","lease":{"host":"host","pid":15677,"token":"84f76a1f2ede19d8","seconds":30.0},"rule":"allow refund (rule 1)","charges":[{"account":"[\"principal\", \"ann\", \"refund\", \"amount\"]","amount":"100"}]}');
INSERT INTO "handrail_payloads" VALUES('557528151a8ad96a',7,'b1da9b5deae8b7d082c2b9cc961e50f0','{"at":"2027-01-04T12:46:23.633129Z","call_id":"557528151a8ad96a-1","result":"Paid.","seconds":0.0001504219999333145,"whole":null,"traceback":null,"by":null,"attachments":[]}');
INSERT INTO "handrail_payloads" VALUES('557528151a8ad96a',8,'e66119f0ddbdf06c2e88e48670420c9e','{"at":"2027-01-04T12:46:23.635936Z","reply":{"text":"Done.","calls":[],"stop":"complete","usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0},"opaque":null,"model":""},"seconds":3.0345999903147458e-05}');
INSERT INTO "handrail_payloads" VALUES('557528151a8ad96a',9,'e15ab061873f89e9b432ee157a9a6cde','{"at":"2027-01-04T12:46:23.635936Z","text":"Done."}');
INSERT INTO "handrail_payloads" VALUES('6ded62bb8fd69836',1,'4ae2efe0c38cf10abdf9c656be0e1f6d','{"at":"2027-01-04T12:46:23.638646Z","run_id":"6ded62bb8fd69836","prompt":"Waiting","agent":"agent","model":"scripted","instructions":"","tools":[{"name":"refund","description":"Refund a client.","input_schema":{"type":"object","properties":{"client":{"type":"string"},"amount":{"type":"number"}},"required":["client","amount"],"additionalProperties":false},"output_schema":{"type":"string"}}],"principal":{"id":"ann","roles":[]},"continues":null,"parent":null,"tool_choice":"auto","output":null,"has_deps":false,"untrusted":"","origin":""}');
INSERT INTO "handrail_payloads" VALUES('6ded62bb8fd69836',2,'ea410b9bfdf011158e8661c0d74466cb','{"at":"2027-01-04T12:46:23.642864Z","reply":{"text":"","calls":[{"name":"refund","arguments":"{\"client\": \"Waiting\", \"amount\": 300}","wire_id":"6b7178448"}],"stop":"complete","usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0},"opaque":null,"model":""},"seconds":3.491500001473469e-05}');
INSERT INTO "handrail_payloads" VALUES('6ded62bb8fd69836',3,'072be7571947d80ba1f9c263c32cbcb2','{"at":"2027-01-04T12:46:23.642864Z","call_id":"6ded62bb8fd69836-1","name":"refund","arguments":"{\"client\": \"Waiting\", \"amount\": 300}","wire_id":"6b7178448"}');
INSERT INTO "handrail_payloads" VALUES('6ded62bb8fd69836',4,'3c199652a7a18bdf99866ffb9b538df0','{"at":"2027-01-04T12:46:23.642864Z","call_id":"6ded62bb8fd69836-1","arguments":"{\"client\": \"Waiting\", \"amount\": 300}","fingerprint":"106ef3a32d7495ebfe31cb55040e75b4074d31398247054fdd4e80ce0dba69ef","declaration":{"effect":"irreversible","trusted":false,"outbound":false,"targets":[],"idempotent":false,"assumed":false,"delegates":false}}');
INSERT INTO "handrail_payloads" VALUES('6ded62bb8fd69836',5,'52d06221f7b270b071fae8342c7ecf8b','{"at":"2027-01-04T12:46:23.642864Z","call_id":"6ded62bb8fd69836-1","reason":"refund cannot be undone","expires":"2027-01-11T12:46:23.642864Z","rule":"default","terms":{"roles":[["finance"]],"not_requester":false},"origins":[],"preview":"Waiting gets 300."}');
INSERT INTO "handrail_payloads" VALUES('063479420bb23040',1,'5373c626422b7cfb19bbebffe9fdcd4b','{"at":"2027-01-04T12:46:23.648911Z","run_id":"063479420bb23040","prompt":"Edited","agent":"agent","model":"scripted","instructions":"","tools":[{"name":"refund","description":"Refund a client.","input_schema":{"type":"object","properties":{"client":{"type":"string"},"amount":{"type":"number"}},"required":["client","amount"],"additionalProperties":false},"output_schema":{"type":"string"}}],"principal":{"id":"ann","roles":[]},"continues":null,"parent":null,"tool_choice":"auto","output":null,"has_deps":false,"untrusted":"","origin":""}');
INSERT INTO "handrail_payloads" VALUES('063479420bb23040',2,'c8c7735e3c3ca9483da0e3feb6160b47','{"at":"2027-01-04T12:46:23.654145Z","reply":{"text":"","calls":[{"name":"refund","arguments":"{\"client\": \"Edited\", \"amount\": 900}","wire_id":"6b7178448"}],"stop":"complete","usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0},"opaque":null,"model":""},"seconds":2.8272999998080195e-05}');
INSERT INTO "handrail_payloads" VALUES('063479420bb23040',3,'fbe4415fa643a2d194b6f0874d42e169','{"at":"2027-01-04T12:46:23.654145Z","call_id":"063479420bb23040-1","name":"refund","arguments":"{\"client\": \"Edited\", \"amount\": 900}","wire_id":"6b7178448"}');
INSERT INTO "handrail_payloads" VALUES('063479420bb23040',4,'96888ac70ee5c17e77a835e1a71f3849','{"at":"2027-01-04T12:46:23.654145Z","call_id":"063479420bb23040-1","arguments":"{\"client\": \"Edited\", \"amount\": 900}","fingerprint":"106ef3a32d7495ebfe31cb55040e75b4074d31398247054fdd4e80ce0dba69ef","declaration":{"effect":"irreversible","trusted":false,"outbound":false,"targets":[],"idempotent":false,"assumed":false,"delegates":false}}');
INSERT INTO "handrail_payloads" VALUES('063479420bb23040',5,'5a8949d8c435c802fafe7c01db2beb2e','{"at":"2027-01-04T12:46:23.654145Z","call_id":"063479420bb23040-1","reason":"refund cannot be undone","expires":"2027-01-11T12:46:23.654145Z","rule":"default","terms":{"roles":[["finance"]],"not_requester":false},"origins":[],"preview":"Edited gets 900."}');
INSERT INTO "handrail_payloads" VALUES('063479420bb23040',6,'5c2e0af0ad4c0e1aee9632b51a4d3431','{"at":"2027-01-04T12:46:23.659463Z","call_id":"063479420bb23040-1","by":"fay","arguments":"{\"client\": \"Edited\", \"amount\": 200}","notice":"[A person changed the arguments. The call became: {\"client\": \"Edited\", \"amount\": 200}]\n","terms":{"roles":[["finance"]],"not_requester":false}}');
INSERT INTO "handrail_payloads" VALUES('063479420bb23040',7,'7a997e5c003c8cacd8b0724f20ff84ca','{"at":"2027-01-04T12:46:23.659463Z","call_id":"063479420bb23040-1","by":"fay","binding":"193e7730426e8e233880b597ca70d77f8aa412695420411a334b5230141e339f","note":"","roles":["approve","finance"],"notice":""}');
CREATE TABLE handrail_runs (
	id TEXT NOT NULL, 
	started_at TEXT NOT NULL, 
	principal TEXT, 
	status TEXT NOT NULL, 
	has_open_calls BOOLEAN NOT NULL, 
	length INTEGER NOT NULL, 
	head TEXT NOT NULL, 
	signature TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "handrail_runs" VALUES('557528151a8ad96a','2027-01-04T12:46:23.600157+00:00','ann','done',0,9,'82b35fa5a8681dae457ac3143c1e7ecec662a113264d9b7dd0e6f1dbb4a70b8b',NULL);
INSERT INTO "handrail_runs" VALUES('6ded62bb8fd69836','2027-01-04T12:46:23.638646+00:00','ann','waiting',1,5,'dec9dc31568f863e54f71c2c0ebabc0b9dd309dd18f94bb4a7b2fec4fafd5aaf',NULL);
INSERT INTO "handrail_runs" VALUES('063479420bb23040','2027-01-04T12:46:23.648911+00:00','ann','running',1,7,'804ff1d836e26fc2b015b5607fcd96421e8edf8ea907ecd036042b8dc736c246',NULL);
CREATE TABLE handrail_spending (
	run_id TEXT NOT NULL, 
	call_id TEXT NOT NULL, 
	account TEXT NOT NULL, 
	at TEXT NOT NULL, 
	amount TEXT NOT NULL, 
	PRIMARY KEY (run_id, call_id, account)
);
INSERT INTO "handrail_spending" VALUES('557528151a8ad96a','557528151a8ad96a-1','["principal", "ann", "refund", "amount"]','2027-01-04T12:46:23.624952+00:00','100');
CREATE INDEX ix_handrail_runs_started_at ON handrail_runs (started_at);
CREATE INDEX ix_handrail_runs_has_open_calls ON handrail_runs (has_open_calls);
CREATE INDEX ix_handrail_runs_principal ON handrail_runs (principal);
CREATE INDEX ix_handrail_spending_account ON handrail_spending (account, at);
COMMIT;
