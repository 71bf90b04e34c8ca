CREATE TABLE handrail_calls (
    run_id text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    at text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    microseconds bigint,
    expires text COLLATE pg_catalog."C"
);
CREATE TABLE handrail_events (
    run_id text NOT NULL COLLATE pg_catalog."C",
    seq integer NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    link bytea NOT NULL,
    digest text COLLATE pg_catalog."C",
    tools text COLLATE pg_catalog."C",
    salt bytea,
    body text COLLATE pg_catalog."C"
);
CREATE TABLE handrail_format (
    version integer NOT NULL
);
CREATE TABLE handrail_runs (
    id text NOT NULL COLLATE pg_catalog."C",
    started_at text NOT NULL COLLATE pg_catalog."C",
    principal text COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    length integer NOT NULL,
    head text NOT NULL COLLATE pg_catalog."C",
    signature text COLLATE pg_catalog."C",
    served_by text COLLATE pg_catalog."C",
    words text COLLATE pg_catalog."C",
    outcomes text COLLATE pg_catalog."C",
    moved_to text COLLATE pg_catalog."C"
);
CREATE TABLE handrail_spending (
    run_id text NOT NULL COLLATE pg_catalog."C",
    call_id text NOT NULL COLLATE pg_catalog."C",
    account text NOT NULL COLLATE pg_catalog."C",
    at text NOT NULL COLLATE pg_catalog."C",
    amount text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE handrail_tokens (
    digest text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    roles text NOT NULL COLLATE pg_catalog."C",
    since text NOT NULL COLLATE pg_catalog."C",
    expires text COLLATE pg_catalog."C",
    signature text COLLATE pg_catalog."C"
);
CREATE TABLE handrail_tool_lists (
    digest text NOT NULL COLLATE pg_catalog."C",
    body text NOT NULL COLLATE pg_catalog."C"
);
INSERT INTO handrail_calls VALUES ('ff1ffd973447dc1e', 'ff1ffd973447dc1e-1', 'agent', 'refund', '2027-01-04T12:46:25.802296+00:00', 'succeeded', 222, NULL);
INSERT INTO handrail_calls VALUES ('026de4e2ae3926c7', '026de4e2ae3926c7-1', 'agent', 'refund', '2027-01-04T12:46:25.830145+00:00', 'waiting', NULL, '2027-01-11T12:46:25.830145+00:00');
INSERT INTO handrail_calls VALUES ('afca3cc542b84ed5', 'afca3cc542b84ed5-1', 'agent', 'refund', '2027-01-04T12:46:25.847001+00:00', 'ready', NULL, '2027-01-11T12:46:25.847001+00:00');
INSERT INTO handrail_events VALUES ('ff1ffd973447dc1e', 1, 'RunStarted', '\xded2ad443ca0225e33a919402bf705fa4310b24a17f1ec33bff3e3ed33d8b437', NULL, 'bf3f24733df2f8f393cda69a55b6a7e79c93c75b24c90e638f46d7ecc49d85de', '\x740d89487d30bd77ed21424566fc5954', '{"at":"2027-01-04T12:46:25.740117Z","run_id":"ff1ffd973447dc1e","prompt":"Spent","agent":"agent","model":"scripted","principal":{"id":"ann"},"tools":"bf3f24733df2f8f393cda69a55b6a7e79c93c75b24c90e638f46d7ecc49d85de"}');
INSERT INTO handrail_events VALUES ('ff1ffd973447dc1e', 2, 'ModelReplied', '\x2598910e664ea330e6d71ef58073358459cbf959d372aed9eb100789c2f0a24e', NULL, NULL, '\xeafe84f6ed59b6d81df40f986dd91d93', '{"at":"2027-01-04T12:46:25.802296Z","reply":{"calls":[{"name":"refund","arguments":"{\"client\": \"Spent\", \"amount\": 100}","wire_id":"6b7178448"}]},"seconds":0.0001229899999088957}');
INSERT INTO handrail_events VALUES ('ff1ffd973447dc1e', 3, 'CallRequested', '\x36c51c820c444a3e668a26bd39fef5c1c75fcd4b84ffed3783edeefea9ca6102', NULL, NULL, '\xffda50ce9c4b97e4812b719b4da7e218', '{"at":"2027-01-04T12:46:25.802296Z","call_id":"ff1ffd973447dc1e-1","name":"refund","arguments":"{\"client\": \"Spent\", \"amount\": 100}","wire_id":"6b7178448"}');
INSERT INTO handrail_events VALUES ('ff1ffd973447dc1e', 4, 'CallValidated', '\x3aad6b548c8fd15f0aebd5b83d7489fb1858eb717b6aebf36a1a64a4aaef6c90', NULL, NULL, '\x538f103913980b308f45fc8ad2b4491d', '{"at":"2027-01-04T12:46:25.802296Z","call_id":"ff1ffd973447dc1e-1","arguments":"{\"client\": \"Spent\", \"amount\": 100}","fingerprint":"106ef3a32d7495ebfe31cb55040e75b4074d31398247054fdd4e80ce0dba69ef","declaration":{}}');
INSERT INTO handrail_events VALUES ('ff1ffd973447dc1e', 5, 'CallAllowed', '\x3d49defb1a12c0cdf9d31b2de5a00499df905f39072ec5a8e99110d911ea122e', NULL, NULL, '\x1ac92840cf9f93406aec51eb22dfe45e', '{"at":"2027-01-04T12:46:25.802296Z","call_id":"ff1ffd973447dc1e-1","reason":"the rule \"allow refund (rule 1)\" waives the approval (refund cannot be undone)","rule":"allow refund (rule 1)","terms":{"roles":[["finance"]]}}');
INSERT INTO handrail_events VALUES ('ff1ffd973447dc1e', 6, 'CallStarted', '\x79568eabe69a5d1e1aa0a5c4942dcc2459b6e7d644dd26820b93ccc8db5134f2', NULL, NULL, '\x145f8a4fdd6a4037f11bafb024ee989e', '{"at":"2027-01-04T12:46:25.802296Z","call_id":"ff1ffd973447dc1e-1","lease":{"host":"host","pid":15762,"token":"7bc87184e80e4d26","seconds":30.0},"rule":"allow refund (rule 1)","charges":[{"account":"[\"principal\", \"ann\", \"refund\", \"amount\"]","amount":"100"}]}');
INSERT INTO handrail_events VALUES ('ff1ffd973447dc1e', 7, 'CallSucceeded', '\xdf02a5c351e41c0fe4b123a3b1e4352791ef2b9096bb9aa689e54f11fc60a647', NULL, NULL, '\x4c8f66b53c29568163bb294013c750ef', '{"at":"2027-01-04T12:46:25.812550Z","call_id":"ff1ffd973447dc1e-1","result":"Paid.","seconds":0.0002221259999259928}');
INSERT INTO handrail_events VALUES ('ff1ffd973447dc1e', 8, 'ModelReplied', '\xa63800b3373d8de3930c513f4852a5155045fc9fa3932230bf623dbe2bbc6bab', NULL, NULL, '\x170f4abe8340fb8571b1f18a619c2ab9', '{"at":"2027-01-04T12:46:25.815396Z","reply":{"text":"Done."},"seconds":0.00003294199996162206}');
INSERT INTO handrail_events VALUES ('ff1ffd973447dc1e', 9, 'RunFinished', '\x6e9dbec80fdcb9c5f08066850fe11e949d612d3020d0eec541f1f52aa45c867c', NULL, NULL, '\xd3d08e2cfeda5933ce30bd5f8dd5cff3', '{"at":"2027-01-04T12:46:25.815396Z","text":"Done."}');
INSERT INTO handrail_events VALUES ('026de4e2ae3926c7', 1, 'RunStarted', '\x2fc257571551dfc8b5d48f97d3b1ce8b5e3a2ddead5272145601a8f7ef4fe891', NULL, 'bf3f24733df2f8f393cda69a55b6a7e79c93c75b24c90e638f46d7ecc49d85de', '\x3f1697baed5843b9a3cce2ed6676f790', '{"at":"2027-01-04T12:46:25.818579Z","run_id":"026de4e2ae3926c7","prompt":"Waiting","agent":"agent","model":"scripted","principal":{"id":"ann"},"tools":"bf3f24733df2f8f393cda69a55b6a7e79c93c75b24c90e638f46d7ecc49d85de"}');
INSERT INTO handrail_events VALUES ('026de4e2ae3926c7', 2, 'ModelReplied', '\xc5eefa309c81d08c032fcbf7cace44e3dc5cf82519301694ea110fae73d9bbba', NULL, NULL, '\xd0c4815bb2e841fdd9b13abc050d435b', '{"at":"2027-01-04T12:46:25.830145Z","reply":{"calls":[{"name":"refund","arguments":"{\"client\": \"Waiting\", \"amount\": 300}","wire_id":"6b7178448"}]},"seconds":0.00003059800019400427}');
INSERT INTO handrail_events VALUES ('026de4e2ae3926c7', 3, 'CallRequested', '\xb7cdd2959835c6aaa2681015f6ddfdd91bebcfac87587a2272cebdfb12f67433', NULL, NULL, '\xd22d86ed5360638b5c76d9118c83bf2f', '{"at":"2027-01-04T12:46:25.830145Z","call_id":"026de4e2ae3926c7-1","name":"refund","arguments":"{\"client\": \"Waiting\", \"amount\": 300}","wire_id":"6b7178448"}');
INSERT INTO handrail_events VALUES ('026de4e2ae3926c7', 4, 'CallValidated', '\x26dab8423d355734e7ed08cebd090777e2b15fb397f55bb061321e316237129a', NULL, NULL, '\x417c79032772244fdad71628be26d18a', '{"at":"2027-01-04T12:46:25.830145Z","call_id":"026de4e2ae3926c7-1","arguments":"{\"client\": \"Waiting\", \"amount\": 300}","fingerprint":"106ef3a32d7495ebfe31cb55040e75b4074d31398247054fdd4e80ce0dba69ef","declaration":{}}');
INSERT INTO handrail_events VALUES ('026de4e2ae3926c7', 5, 'CallHeld', '\x5e603cfd76c8906b85f51bf6c13d33d28a32671574c311ffa529597c3831d83a', NULL, NULL, '\xe5b31f712953570207cd0aa5d683a34f', '{"at":"2027-01-04T12:46:25.830145Z","call_id":"026de4e2ae3926c7-1","reason":"refund cannot be undone","expires":"2027-01-11T12:46:25.830145Z","rule":"default","terms":{"roles":[["finance"]]},"preview":"Waiting gets 300.","unsourced":[{"text":"300","kind":"number","start":0,"end":3,"parameter":"amount"}]}');
INSERT INTO handrail_events VALUES ('afca3cc542b84ed5', 1, 'RunStarted', '\x23fa9ac34553ae9d970da65555455e841003240fe283c58b54b2d19806cbd369', NULL, 'bf3f24733df2f8f393cda69a55b6a7e79c93c75b24c90e638f46d7ecc49d85de', '\x4303f17ae5be6ff248ef1afc27c0fb02', '{"at":"2027-01-04T12:46:25.836750Z","run_id":"afca3cc542b84ed5","prompt":"Edited","agent":"agent","model":"scripted","principal":{"id":"ann"},"tools":"bf3f24733df2f8f393cda69a55b6a7e79c93c75b24c90e638f46d7ecc49d85de"}');
INSERT INTO handrail_events VALUES ('afca3cc542b84ed5', 2, 'ModelReplied', '\x153212724bb0983afaac7c60642813025f3d726f7115c7037e0ff89360300017', NULL, NULL, '\x92c81426b2662924263da466177ae644', '{"at":"2027-01-04T12:46:25.847001Z","reply":{"calls":[{"name":"refund","arguments":"{\"client\": \"Edited\", \"amount\": 900}","wire_id":"6b7178448"}]},"seconds":0.00003072799995607056}');
INSERT INTO handrail_events VALUES ('afca3cc542b84ed5', 3, 'CallRequested', '\x220386924119389ebdc5e78842f937041b20b32841ace414a62fc251a4da2065', NULL, NULL, '\x722a4ef6d45a7211201ca78fc59dbd32', '{"at":"2027-01-04T12:46:25.847001Z","call_id":"afca3cc542b84ed5-1","name":"refund","arguments":"{\"client\": \"Edited\", \"amount\": 900}","wire_id":"6b7178448"}');
INSERT INTO handrail_events VALUES ('afca3cc542b84ed5', 4, 'CallValidated', '\x3584e2627c89b7b4a3998250f024ede1eb1e9554a81e4376cc3d52d9ee0cc77d', NULL, NULL, '\x54758af0a82edc5d934c26cabbb3af94', '{"at":"2027-01-04T12:46:25.847001Z","call_id":"afca3cc542b84ed5-1","arguments":"{\"client\": \"Edited\", \"amount\": 900}","fingerprint":"106ef3a32d7495ebfe31cb55040e75b4074d31398247054fdd4e80ce0dba69ef","declaration":{}}');
INSERT INTO handrail_events VALUES ('afca3cc542b84ed5', 5, 'CallHeld', '\xa8fd10ce425463c2f5846f4d93f570a8175967668a1536064584fdf003763bca', NULL, NULL, '\xe32da9acb34a6e69599a4e9e811a18c0', '{"at":"2027-01-04T12:46:25.847001Z","call_id":"afca3cc542b84ed5-1","reason":"refund cannot be undone","expires":"2027-01-11T12:46:25.847001Z","rule":"default","terms":{"roles":[["finance"]]},"preview":"Edited gets 900.","unsourced":[{"text":"900","kind":"number","start":0,"end":3,"parameter":"amount"}]}');
INSERT INTO handrail_events VALUES ('afca3cc542b84ed5', 6, 'CallEdited', '\x73bd750825d6375a73d12d8472e585a46fe866c7293d55c4071a3a2d0bbd361e', NULL, NULL, '\x95a20a8b9ba6e684dd1aa2a1c7bf6bca', '{"at":"2027-01-04T12:46:25.853369Z","call_id":"afca3cc542b84ed5-1","by":"fay","arguments":"{\"client\": \"Edited\", \"amount\": 200}","notice":"[A person changed the arguments. The call became: {\"client\": \"Edited\", \"amount\": 200}]\n","terms":{"roles":[["finance"]]}}');
INSERT INTO handrail_events VALUES ('afca3cc542b84ed5', 7, 'CallApproved', '\xd548860037750ce866e2a0af2454c97ad1795df8b68a029a67a7117eeaf6904d', NULL, NULL, '\x45fe17e29ab4079932e9b5cb9710a99e', '{"at":"2027-01-04T12:46:25.853369Z","call_id":"afca3cc542b84ed5-1","by":"fay","binding":"92c4ffd9e15713828e4d4b1a7b417872bc69e1bb79eaa2f88987c8b007433c79","roles":["approve","finance"]}');
INSERT INTO handrail_format VALUES (2);
INSERT INTO handrail_runs VALUES ('ff1ffd973447dc1e', '2027-01-04T12:46:25.740117+00:00', 'ann', 'done', 9, '6e9dbec80fdcb9c5f08066850fe11e949d612d3020d0eec541f1f52aa45c867c', NULL, NULL, 'spent', '
succeeded refund
', NULL);
INSERT INTO handrail_runs VALUES ('026de4e2ae3926c7', '2027-01-04T12:46:25.818579+00:00', 'ann', 'waiting', 5, '5e603cfd76c8906b85f51bf6c13d33d28a32671574c311ffa529597c3831d83a', NULL, NULL, 'waiting', '
waiting refund
', NULL);
INSERT INTO handrail_runs VALUES ('afca3cc542b84ed5', '2027-01-04T12:46:25.836750+00:00', 'ann', 'running', 7, 'd548860037750ce866e2a0af2454c97ad1795df8b68a029a67a7117eeaf6904d', NULL, NULL, 'edited', '
ready refund
', NULL);
INSERT INTO handrail_spending VALUES ('ff1ffd973447dc1e', 'ff1ffd973447dc1e-1', '["principal", "ann", "refund", "amount"]', '2027-01-04T12:46:25.802296+00:00', '100');
INSERT INTO handrail_tool_lists VALUES ('bf3f24733df2f8f393cda69a55b6a7e79c93c75b24c90e638f46d7ecc49d85de', '[{"name":"refund","description":"Refund a client.","input_schema":{"type":"object","properties":{"client":{"type":"string"},"amount":{"type":"number"}},"required":["client","amount"],"additionalProperties":false},"output_schema":{"type":"string"}}]');
ALTER TABLE ONLY handrail_calls
    ADD CONSTRAINT handrail_calls_pkey PRIMARY KEY (run_id, id);
ALTER TABLE ONLY handrail_events
    ADD CONSTRAINT handrail_events_pkey PRIMARY KEY (run_id, seq);
ALTER TABLE ONLY handrail_runs
    ADD CONSTRAINT handrail_runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY handrail_spending
    ADD CONSTRAINT handrail_spending_pkey PRIMARY KEY (run_id, call_id, account);
ALTER TABLE ONLY handrail_tokens
    ADD CONSTRAINT handrail_tokens_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY handrail_tool_lists
    ADD CONSTRAINT handrail_tool_lists_pkey PRIMARY KEY (digest);
CREATE INDEX ix_handrail_calls_status ON handrail_calls USING btree (status);
CREATE INDEX ix_handrail_calls_usage ON handrail_calls USING btree (agent, tool, at, status, microseconds);
CREATE INDEX ix_handrail_runs_own ON handrail_runs USING btree (principal, started_at);
CREATE INDEX ix_handrail_runs_served ON handrail_runs USING btree (served_by, status) WHERE (served_by IS NOT NULL);
CREATE INDEX ix_handrail_runs_started_at ON handrail_runs USING btree (started_at);
CREATE INDEX ix_handrail_spending_account ON handrail_spending USING btree (account, at);
