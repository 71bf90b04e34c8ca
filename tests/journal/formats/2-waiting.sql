BEGIN TRANSACTION;
CREATE TABLE handrail_calls (
	run_id TEXT NOT NULL, 
	id TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	tool TEXT NOT NULL, 
	at TEXT NOT NULL, 
	status TEXT NOT NULL, 
	microseconds BIGINT, 
	expires TEXT, 
	PRIMARY KEY (run_id, id)
)
 WITHOUT ROWID

;
INSERT INTO "handrail_calls" VALUES('0672b22deae77a73','0672b22deae77a73-1','agent','refund','2027-01-04T12:46:24.341267+00:00','ready',NULL,'2027-01-11T12:46:24.341267+00:00');
INSERT INTO "handrail_calls" VALUES('dc3ff9aaac57c19e','dc3ff9aaac57c19e-1','agent','refund','2027-01-04T12:46:24.334054+00:00','waiting',NULL,'2027-01-11T12:46:24.334054+00:00');
INSERT INTO "handrail_calls" VALUES('f7eadc18e62fcb1b','f7eadc18e62fcb1b-1','agent','refund','2027-01-04T12:46:24.320168+00:00','succeeded',203,NULL);
CREATE TABLE handrail_events (
	run_id TEXT NOT NULL, 
	seq INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	link BLOB NOT NULL, 
	digest TEXT, 
	tools TEXT, 
	salt BLOB, 
	body TEXT, 
	PRIMARY KEY (run_id, seq)
);
INSERT INTO "handrail_events" VALUES('f7eadc18e62fcb1b',1,'RunStarted',X'3D6C81CF70476B1F75F91A53C361EB689465E12E85EF9AA593A8328824729BEE',NULL,'bf3f24733df2f8f393cda69a55b6a7e79c93c75b24c90e638f46d7ecc49d85de',X'E2BEACA0763E35D5600CFFD9424021C3','{"at":"2027-01-04T12:46:24.298039Z","run_id":"f7eadc18e62fcb1b","prompt":"Spent","agent":"agent","model":"scripted","principal":{"id":"ann"},"tools":"bf3f24733df2f8f393cda69a55b6a7e79c93c75b24c90e638f46d7ecc49d85de"}');
INSERT INTO "handrail_events" VALUES('f7eadc18e62fcb1b',2,'ModelReplied',X'FD5B2CA8D982DD36307BF20F25FA291A1A3D283C39FB8352E510F69234A8FD64',NULL,NULL,X'8E6235567709059DC8ECA43E6737AC3A','{"at":"2027-01-04T12:46:24.320168Z","reply":{"calls":[{"name":"refund","arguments":"{\"client\": \"Spent\", \"amount\": 100}","wire_id":"6b7178448"}]},"seconds":0.00012341100000412553}');
INSERT INTO "handrail_events" VALUES('f7eadc18e62fcb1b',3,'CallRequested',X'212733F272876A28E31BC28B2C8DA0FCDA8726ED2E7706486778EBDA0BBC2BE9',NULL,NULL,X'1DCCB9BBFE9B9AA4223C1E6930538224','{"at":"2027-01-04T12:46:24.320168Z","call_id":"f7eadc18e62fcb1b-1","name":"refund","arguments":"{\"client\": \"Spent\", \"amount\": 100}","wire_id":"6b7178448"}');
INSERT INTO "handrail_events" VALUES('f7eadc18e62fcb1b',4,'CallValidated',X'0EA88B75FE16D55813932F30C901F5F32B10C3BA1ED90ACC6257FC90B112BD5E',NULL,NULL,X'4E81B8CA976902BC8FF5FCBACC758898','{"at":"2027-01-04T12:46:24.320168Z","call_id":"f7eadc18e62fcb1b-1","arguments":"{\"client\": \"Spent\", \"amount\": 100}","fingerprint":"106ef3a32d7495ebfe31cb55040e75b4074d31398247054fdd4e80ce0dba69ef","declaration":{}}');
INSERT INTO "handrail_events" VALUES('f7eadc18e62fcb1b',5,'CallAllowed',X'7D5B8064E56DF5B6403AFD73D9DD6314CF8A09243447B90106549C9982C64499',NULL,NULL,X'D8ADCFB6A2516C9A68B6A8E99C896F60','{"at":"2027-01-04T12:46:24.320168Z","call_id":"f7eadc18e62fcb1b-1","reason":"the rule \"allow refund (rule 1)\" waives the approval (refund cannot be undone)","rule":"allow refund (rule 1)","terms":{"roles":[["finance"]]}}');
INSERT INTO "handrail_events" VALUES('f7eadc18e62fcb1b',6,'CallStarted',X'3E15C1158D02FB5DD3353A626622054B81A562F1690B68AF67E688966477B8EE',NULL,NULL,X'F6E162E452575E5E0E561F4863EDE2D6','{"at":"2027-01-04T12:46:24.320168Z","call_id":"f7eadc18e62fcb1b-1","lease":{"host":"host","pid":15700,"token":"8243f61068e7bf2c","seconds":30.0},"rule":"allow refund (rule 1)","charges":[{"account":"[\"principal\", \"ann\", \"refund\", \"amount\"]","amount":"100"}]}');
INSERT INTO "handrail_events" VALUES('f7eadc18e62fcb1b',7,'CallSucceeded',X'C53198752624FCB4FE70500C2CD5371B05B3B582EDA52B051E0456E1030D69F1',NULL,NULL,X'EC523D10229467AC5BD53C7590FDEF62','{"at":"2027-01-04T12:46:24.327253Z","call_id":"f7eadc18e62fcb1b-1","result":"Paid.","seconds":0.00020260999986021488}');
INSERT INTO "handrail_events" VALUES('f7eadc18e62fcb1b',8,'ModelReplied',X'AE42136317450808A1D9EEEDBBE8710749DBADA7739668100B8858E5511ECCAA',NULL,NULL,X'DE8406D0B721185D87751327D85AAAC1','{"at":"2027-01-04T12:46:24.329135Z","reply":{"text":"Done."},"seconds":0.00003511600016281591}');
INSERT INTO "handrail_events" VALUES('f7eadc18e62fcb1b',9,'RunFinished',X'CDE2D428706D4A81096867CBBFAF3626707544B3A30861CD2665311D1BFA1C3F',NULL,NULL,X'055E48AB104511C387DA90302C5734F6','{"at":"2027-01-04T12:46:24.329135Z","text":"Done."}');
INSERT INTO "handrail_events" VALUES('dc3ff9aaac57c19e',1,'RunStarted',X'60D9B050D3F60D005FE1EFF11060FDE62B63BDCB7160E0EFE5841076FBFB0AC9',NULL,'bf3f24733df2f8f393cda69a55b6a7e79c93c75b24c90e638f46d7ecc49d85de',X'259679913D5CADD9257EDAF934B7145F','{"at":"2027-01-04T12:46:24.331517Z","run_id":"dc3ff9aaac57c19e","prompt":"Waiting","agent":"agent","model":"scripted","principal":{"id":"ann"},"tools":"bf3f24733df2f8f393cda69a55b6a7e79c93c75b24c90e638f46d7ecc49d85de"}');
INSERT INTO "handrail_events" VALUES('dc3ff9aaac57c19e',2,'ModelReplied',X'98C0309EAC1584F926A926D948066A7DD5B404593A98029908756F00CBA50F80',NULL,NULL,X'E5E7DBA49EFA9D4041139B740E747D5B','{"at":"2027-01-04T12:46:24.334054Z","reply":{"calls":[{"name":"refund","arguments":"{\"client\": \"Waiting\", \"amount\": 300}","wire_id":"6b7178448"}]},"seconds":0.00003162899997732893}');
INSERT INTO "handrail_events" VALUES('dc3ff9aaac57c19e',3,'CallRequested',X'A13A7ADB74F982338E826B11384A994F00BA0742337C71E88F35BE0373F7E9B2',NULL,NULL,X'9D426CC9C6D87C2200F7FF4E1A700D61','{"at":"2027-01-04T12:46:24.334054Z","call_id":"dc3ff9aaac57c19e-1","name":"refund","arguments":"{\"client\": \"Waiting\", \"amount\": 300}","wire_id":"6b7178448"}');
INSERT INTO "handrail_events" VALUES('dc3ff9aaac57c19e',4,'CallValidated',X'CAFCCFCCA655F5CFF65F2AF8F2CEE169FEB001A23DEACF7F555CE3CE9469E6A7',NULL,NULL,X'0BC993BE1B0BED41A9D182B48DFF95F7','{"at":"2027-01-04T12:46:24.334054Z","call_id":"dc3ff9aaac57c19e-1","arguments":"{\"client\": \"Waiting\", \"amount\": 300}","fingerprint":"106ef3a32d7495ebfe31cb55040e75b4074d31398247054fdd4e80ce0dba69ef","declaration":{}}');
INSERT INTO "handrail_events" VALUES('dc3ff9aaac57c19e',5,'CallHeld',X'5096D8846658B27DDA636E1EA17359091B87AAD3FB566A6BE5A1F10E4069C14C',NULL,NULL,X'4220B5BD952AB3A2D6649AC3835E4D15','{"at":"2027-01-04T12:46:24.334054Z","call_id":"dc3ff9aaac57c19e-1","reason":"refund cannot be undone","expires":"2027-01-11T12:46:24.334054Z","rule":"default","terms":{"roles":[["finance"]]},"preview":"Waiting gets 300.","unsourced":[{"text":"300","kind":"number","start":0,"end":3,"parameter":"amount"}]}');
INSERT INTO "handrail_events" VALUES('0672b22deae77a73',1,'RunStarted',X'7FC7E05D278199B3BCEEC1321932316E2579EB7420FA36707C1B0CDD7239026C',NULL,'bf3f24733df2f8f393cda69a55b6a7e79c93c75b24c90e638f46d7ecc49d85de',X'75C47131BFE1B15935FF584AB92DD1B1','{"at":"2027-01-04T12:46:24.339111Z","run_id":"0672b22deae77a73","prompt":"Edited","agent":"agent","model":"scripted","principal":{"id":"ann"},"tools":"bf3f24733df2f8f393cda69a55b6a7e79c93c75b24c90e638f46d7ecc49d85de"}');
INSERT INTO "handrail_events" VALUES('0672b22deae77a73',2,'ModelReplied',X'E3354C414087E204B464FB0754F5171560FF12085202CFAB8C1523BFD53A47FD',NULL,NULL,X'4D22250A762C83AD4E178666133C25E8','{"at":"2027-01-04T12:46:24.341267Z","reply":{"calls":[{"name":"refund","arguments":"{\"client\": \"Edited\", \"amount\": 900}","wire_id":"6b7178448"}]},"seconds":0.000029845999961253256}');
INSERT INTO "handrail_events" VALUES('0672b22deae77a73',3,'CallRequested',X'45B9BF1622AE05AE22A999E5815952B8C76ACAC08A5329B8AA52F5BAC433D5C8',NULL,NULL,X'D5888A57E7DFE0BD2C986B3C5100476B','{"at":"2027-01-04T12:46:24.341267Z","call_id":"0672b22deae77a73-1","name":"refund","arguments":"{\"client\": \"Edited\", \"amount\": 900}","wire_id":"6b7178448"}');
INSERT INTO "handrail_events" VALUES('0672b22deae77a73',4,'CallValidated',X'5B8997E2731F3DABAACA1FD2AD54B954A654AC4845DDD122E159C62724678CC8',NULL,NULL,X'2A4E323B12172F7F08B62E6940DCA6EF','{"at":"2027-01-04T12:46:24.341267Z","call_id":"0672b22deae77a73-1","arguments":"{\"client\": \"Edited\", \"amount\": 900}","fingerprint":"106ef3a32d7495ebfe31cb55040e75b4074d31398247054fdd4e80ce0dba69ef","declaration":{}}');
INSERT INTO "handrail_events" VALUES('0672b22deae77a73',5,'CallHeld',X'9162D783E70AD034B902D79D212F88FFB567F3CEC378F45BCB7C5C095655AA36',NULL,NULL,X'31455FB529EE4A748A147D62ED1D6BF9','{"at":"2027-01-04T12:46:24.341267Z","call_id":"0672b22deae77a73-1","reason":"refund cannot be undone","expires":"2027-01-11T12:46:24.341267Z","rule":"default","terms":{"roles":[["finance"]]},"preview":"Edited gets 900.","unsourced":[{"text":"900","kind":"number","start":0,"end":3,"parameter":"amount"}]}');
INSERT INTO "handrail_events" VALUES('0672b22deae77a73',6,'CallEdited',X'9FD3A33C4D3AE40BF8890CF8ED3C6CFADE42F7DB55BDCC704FABD6B252E488B0',NULL,NULL,X'90E5B6A0D767714A0FC801A762673625','{"at":"2027-01-04T12:46:24.345321Z","call_id":"0672b22deae77a73-1","by":"fay","arguments":"{\"client\": \"Edited\", \"amount\": 200}","notice":"[A person changed the arguments. The call became: {\"client\": \"Edited\", \"amount\": 200}]\n","terms":{"roles":[["finance"]]}}');
INSERT INTO "handrail_events" VALUES('0672b22deae77a73',7,'CallApproved',X'94614D2B3DEA23081AAD1BB95D73A1D9B83DF6D7A514ECA1D50CD30E7308FEDA',NULL,NULL,X'1281D2D511F92FF12A34A176C899C08E','{"at":"2027-01-04T12:46:24.345321Z","call_id":"0672b22deae77a73-1","by":"fay","binding":"8e1ecf605b0067c5364668ab47f1a7bbfe3bd6f27162334af75235746c25a0e7","roles":["approve","finance"]}');
CREATE TABLE handrail_format (
	version INTEGER NOT NULL
);
INSERT INTO "handrail_format" VALUES(2);
CREATE TABLE handrail_runs (
	id TEXT NOT NULL, 
	started_at TEXT NOT NULL, 
	principal TEXT, 
	status TEXT NOT NULL, 
	length INTEGER NOT NULL, 
	head TEXT NOT NULL, 
	signature TEXT, 
	served_by TEXT, 
	words TEXT, 
	outcomes TEXT, 
	moved_to TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "handrail_runs" VALUES('f7eadc18e62fcb1b','2027-01-04T12:46:24.298039+00:00','ann','done',9,'cde2d428706d4a81096867cbbfaf3626707544b3a30861cd2665311d1bfa1c3f',NULL,NULL,'spent','
succeeded refund
',NULL);
INSERT INTO "handrail_runs" VALUES('dc3ff9aaac57c19e','2027-01-04T12:46:24.331517+00:00','ann','waiting',5,'5096d8846658b27dda636e1ea17359091b87aad3fb566a6be5a1f10e4069c14c',NULL,NULL,'waiting','
waiting refund
',NULL);
INSERT INTO "handrail_runs" VALUES('0672b22deae77a73','2027-01-04T12:46:24.339111+00:00','ann','running',7,'94614d2b3dea23081aad1bb95d73a1d9b83df6d7a514eca1d50cd30e7308feda',NULL,NULL,'edited','
ready refund
',NULL);
CREATE TABLE handrail_spending (
	run_id TEXT NOT NULL, 
	call_id TEXT NOT NULL, 
	account TEXT NOT NULL, 
	at TEXT NOT NULL, 
	amount TEXT NOT NULL, 
	PRIMARY KEY (run_id, call_id, account)
);
INSERT INTO "handrail_spending" VALUES('f7eadc18e62fcb1b','f7eadc18e62fcb1b-1','["principal", "ann", "refund", "amount"]','2027-01-04T12:46:24.320168+00:00','100');
CREATE TABLE handrail_tokens (
	digest TEXT NOT NULL, 
	name TEXT NOT NULL, 
	roles TEXT NOT NULL, 
	since TEXT NOT NULL, 
	expires TEXT, 
	signature TEXT, 
	PRIMARY KEY (digest)
);
CREATE TABLE handrail_tool_lists (
	digest TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "handrail_tool_lists" VALUES('bf3f24733df2f8f393cda69a55b6a7e79c93c75b24c90e638f46d7ecc49d85de','[{"name":"refund","description":"Refund a client.","input_schema":{"type":"object","properties":{"client":{"type":"string"},"amount":{"type":"number"}},"required":["client","amount"],"additionalProperties":false},"output_schema":{"type":"string"}}]');
CREATE INDEX ix_handrail_runs_served ON handrail_runs (served_by, status) WHERE served_by IS NOT NULL;
CREATE INDEX ix_handrail_runs_started_at ON handrail_runs (started_at);
CREATE INDEX ix_handrail_runs_own ON handrail_runs (principal, started_at);
CREATE INDEX ix_handrail_spending_account ON handrail_spending (account, at);
CREATE INDEX ix_handrail_calls_status ON handrail_calls (status);
CREATE INDEX ix_handrail_calls_usage ON handrail_calls (agent, tool, at, status, microseconds);
COMMIT;
