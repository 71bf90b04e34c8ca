BEGIN TRANSACTION;
CREATE TABLE handrail_calls (
	id TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	tool TEXT NOT NULL, 
	at TEXT NOT NULL, 
	status TEXT NOT NULL, 
	microseconds BIGINT, 
	expires TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "handrail_calls" VALUES('a3a16920005b04c3-1','a3a16920005b04c3','agent','weather','2026-12-31T11:40:01.153939+00:00','succeeded',424,NULL);
INSERT INTO "handrail_calls" VALUES('a3a16920005b04c3-2','a3a16920005b04c3','agent','weather','2026-12-31T11:40:01.153939+00:00','failed',308,NULL);
INSERT INTO "handrail_calls" VALUES('a3a16920005b04c3-3','a3a16920005b04c3','agent','nothing','2026-12-31T11:40:01.153939+00:00','refused',NULL,NULL);
INSERT INTO "handrail_calls" VALUES('a3a16920005b04c3-4','a3a16920005b04c3','agent','scan','2026-12-31T11:40:01.153939+00:00','succeeded',922,NULL);
INSERT INTO "handrail_calls" VALUES('1e87d341e8f9d3ad-1','1e87d341e8f9d3ad','agent','clerk','2026-12-31T11:40:01.295497+00:00','succeeded',NULL,NULL);
INSERT INTO "handrail_calls" VALUES('d69e3c779522a687-1','d69e3c779522a687','clerk','refund','2026-12-31T11:40:01.315533+00:00','succeeded',407,'2027-01-07T11:40:01.315533+00:00');
INSERT INTO "handrail_calls" VALUES('2d1eaca9cf83c1ef-1','2d1eaca9cf83c1ef','agent','final_answer','2026-12-31T11:40:01.385268+00:00','succeeded',457,NULL);
INSERT INTO "handrail_calls" VALUES('f66414b016270f4d-1','f66414b016270f4d','agent','slow','2026-12-31T11:40:01.415698+00:00','failed',50925,NULL);
INSERT INTO "handrail_calls" VALUES('gate-1-1','gate-1','gate','refund','2026-12-31T11:40:01.879997+00:00','succeeded',440,'2027-01-07T11:40:01.879997+00:00');
INSERT INTO "handrail_calls" VALUES('0b713d4545b3ed20-1','0b713d4545b3ed20','agent','refund','2026-12-31T11:40:06.039168+00:00','ready',NULL,'2027-01-07T11:40:06.039168+00:00');
CREATE TABLE handrail_events (
	run_id TEXT NOT NULL, 
	seq INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	link TEXT NOT NULL, 
	PRIMARY KEY (run_id, seq)
);
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',1,'RunStarted','d9f0ea361fef988f901bb733d00ddc01de18fb7fee4e17de45e9ff149602036a','7c941589b98dd871b91368684c9221362a89bc7d09557ed60eae63b1349b3a37');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',2,'ChoiceSpelledOut','5b40666e21c07f5ab54953d517f3ab7f6fba723aaf5b38eb9e108c6ac15b6b16','d04e71cb5ee405c11a95ce712d92e8af8ddada31925b016824c89b71522dc5f7');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',3,'ModelReplied','26fee6fb6414bf30d036f5e29781c408362442d052791bcbfa4605e1865a5669','fab133370f073389820e098ca82b098891b4666d9e822703af3e7d023fb5843e');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',4,'CallRequested','664e8e1a9c23499a561b274b56a86e9aacd2b8fb1783e0f32e9ed185bc94d465','73c1bcb6c6dc908994e343804bed004aaa09613b3c49a0f5e29f19777ddd9c51');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',5,'CallValidated','6e2765e10735fbb9f1e566c8378479e64e3205ecc8706b86fa68aeacd0676e87','3bfc4de42d13330a313e63a06b05cc3d50b073fab3f62e82a30df6e0dc236509');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',6,'CallAllowed','d2a67c2a8e8ec320131694ee8f79aedae01ad0d5ce6ead3c5381fdef5d1e975c','b521e1c133699785a6cd1a31b62da59375d197126a850d5732c6bb1ec3fa5d04');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',7,'CallRequested','da4b02a251a39e27f3906efe36dc19dcd180bf39cac061e52786ab29c9383b63','e7052107892987820d7c54ce8ac104615f79f530ec40e6c899408130fd98c25c');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',8,'CallValidated','39ca8400a4cbb070814d215b8fbf1e886c5e22bc8165325fdd3c423cf51704dd','46be4a6370193cddf592e7cd3b734d2db384ffb24416b405c42a107b6c13c5b1');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',9,'CallAllowed','219f65e31d66a0647f6ed7dc8ded5c8f641b630544d2b2a74f6aa07e8c20c316','657df1686c6b3e1bbb129fc46959471966506eaf53aa23cbb39c8e77e94edbe1');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',10,'CallRequested','2b8029ec1fed9c969dceb3e79ca558795391b5b4f0ff123a68364e2b97360e20','4fbb272997b388e6751e6627c52e8a5a3ff0dc6b8e0e9d039ce751ba59109dee');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',11,'CallRefused','be3f591cb45d082fc1bb71c70fc8876a00f6725c3f9e2b6c36ef10f5e5e11cf8','15370b301c6bb48ec4d11f81482dfe9ca096cea35795fc2a999b142ea23a6d77');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',12,'CallRequested','c0c6fbd925ff0db5c3d1f700104df7262f713ae346af8fdd9d6cac5d21e470be','1c89b0c6dc4efe1622dfe98991a4f377a06836a75c029b06112b6d83eb1990cd');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',13,'CallValidated','40dede5b36b10c4c18cd2f4b8e447ca520af795a374e832a5cdc663b307afe2a','0c0b1b37a442ee55c2e4295a9acd232ef22953e0bac624dba09812a47fa8ec0b');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',14,'CallAllowed','c52c2be93a56a62c85aaeaf4c09467836b6c6c4762206cc1a259b2dc4662b4fb','90b8e360bcfc82b417d33e19ddc17fdb9c78e429aaabd23a531afafaca70d8a8');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',15,'CallStarted','56bb3f4be1a57ce8410056e44a2a50a6a438407c4f006495a0661c77cafa6187','f35472c064523931e43a1fb3a7a3184055bf833d7541b3d8bd54c476ce5cfef6');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',16,'CallStarted','d882094bc128f8c0edf536f2b5a02ebc78884185f1397d59adfbe03be555b8c1','6dbd95d8cb1f604caffa36ae7931e9b676936e4a61f64dbbc20061b20739bfdd');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',17,'CallStarted','31def84e7cb2c0e866abb0ac32a6ca87336e96261dde9ed2ba6f6f9dd057eb0a','5178dda61abdd0e863c5e99a30136b1241e96d07495d36b045418649bc19adc5');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',18,'CallSucceeded','c1ed7466e490abe2044fb9e12692f8dc38f1f5070357d5c7e926239c5198c144','396207fb21d92eb4361c5272798c21818dc8febcc0730382a65f3ac32f03c885');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',19,'CallFailed','38c59a256c17503bed576deb2f4c4ecd1451af9a373c83b4f56780338350710f','48a5c03d517003f7805e9231769fa13a9ac3c3f04fbec479d021e8dc4f3eed98');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',20,'CallSucceeded','ff8e0db2703b698afc872a571e6397453abd271b5ae1b3b8a9888dabde47e33e','2c69894cdf09df9be804291ac19db5b0f9b34448d26ee13be460dbdfcef22beb');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',21,'ToolsOffered','fd80bfd6c0a71a60604cb5bb55f03784e9d614d144fdfc18ff2ba402da1c28f1','448cb8b06df7eebb09fff4076c04a33e4fdfa0cc2671aae92b000f62ea4857e4');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',22,'ModelReplied','e58824ed43ce8da791a4f27be17de64ac50f566821a9f1c1ecbb2a1033c82672','7c924d1bfbd01d8bb0a7e4673036d16dd7bd22e746f4848bedbdaef2f4d25841');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',23,'ModelReminded','52822ee196b4aac31e2255aa46b44ce99bacbc05c3c89dacaf21592245497432','2bf4784099a9656e2d6024aba73c98858bca0dbf3fb397d9dada08ce5d0ba1dd');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',24,'RunFailed','2a33c21cd47cb0bca62a514eda71e14db524461368c44fec64786b3df49dab3e','cc6efe60eb8756769fc301506ae0e9a733cd4878fe6d6b7eaa8d3240887978e0');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',25,'RunResumed','1a6384b1df70f36512bfc0ba9fd90e474292c8cb7404f9097591451bb646a7f8','2f96cac4297e74ea0480c40a819bf030d57e2c34ff006f501471ea3e0ab22835');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',26,'ModelReplied','3af355953367264e3e1609b484da62b7303cd8ea99ca1898b03c85a6e796f94a','57c1db8b28c7b5431f2750c55a48983d020a5276fb8dae9d8c37d14a635d9b6e');
INSERT INTO "handrail_events" VALUES('a3a16920005b04c3',27,'RunFinished','c273f6ef7a9be89e8c3dd58524687466b640f8967df6c9292c033eabc3ef5ed4','e97a75132097f93bcc73fd50d54e7edfb482f5388afb9f6a8f898b2875d6a206');
INSERT INTO "handrail_events" VALUES('664a54f09212c356',1,'RunStarted','037fa2503d261009e6b412680a89d92b6fe4f196a5a2e62f06ee947ee7a0a8dd','0395e289798379f8aebdcd84c6c0ab9bd0d95d8238d9e8a16202f066af190c05');
INSERT INTO "handrail_events" VALUES('664a54f09212c356',2,'ToolsOffered','8f15c8e20473f2ca9261eae63f4396510ba7deed4e616afeb3b0fe6019491ee1','7cf8fc9d2a608f86f10fad479f39c3cf36ca7299fac3bc920a9922e4b80c36d4');
INSERT INTO "handrail_events" VALUES('664a54f09212c356',3,'HistoryCompacted','702d681a9aca3d6354591da63d5ffd141d8c47635609498b25f0963ddcc645b4','ad373c3a881f821b9387b1d24b8dda8ddcafbffe897413d8bfa22ddcf6c93d22');
INSERT INTO "handrail_events" VALUES('664a54f09212c356',4,'PromptTooLong','eb22343232fc6360c2ae56f155834e54f5315a418a90270a55605184013a8aef','2022bce9e7a893b313d1e32ac1ed70ae0f7c78ad57295ff4efbdc5a63e1381d5');
INSERT INTO "handrail_events" VALUES('664a54f09212c356',5,'RunFailed','88d42e6f0751a87119246ae7abc8a700e17b16b5e723a2927e2c3967a934b41f','8f1b8a94e7b8c790ad76bd6d15e2906a97d7105202fea425d7ef0887ec6d953b');
INSERT INTO "handrail_events" VALUES('664a54f09212c356',6,'RunCancelled','8d00151ac7a2e68ae2ae58dabd86ef346ec298c862da216bb716f35a4e80d6ee','037dbfb97fc19b1731d55e3473f6121bf8c8de3df5f1576301f7a76d2ffdec8e');
INSERT INTO "handrail_events" VALUES('1e87d341e8f9d3ad',1,'RunStarted','2b70b25a25e8088861932b28936d7fb65ca0175eeff940b11b71e645697b6437','2f36741053c15ea9879e9fea3df6917fa1f0f1107169ea4338dd93d69e04b021');
INSERT INTO "handrail_events" VALUES('1e87d341e8f9d3ad',2,'ModelReplied','ff6f1ad1c260af534d0b0a455e45eb17abf6b48554ce318ae3cb413175d2645f','47cceabf68772f29a615e9d07bc95888212c0a2b6079726ff7466f97fc1a0559');
INSERT INTO "handrail_events" VALUES('1e87d341e8f9d3ad',3,'CallRequested','b347fdb211cc8ef1da686ac5b8bcb0137f643d6608867c606257a58a7a427534','9c76a2f97a20f60e5d9bdc87e29201642cde8565f9aa2c266832137ca396ba28');
INSERT INTO "handrail_events" VALUES('1e87d341e8f9d3ad',4,'CallValidated','c1290a489552bda85287c8902dfcc73d5dff14dbc412363b37a86f79df3bb3d2','f4192eabe8a0c59cb5de5347954e6cb127e5b6377ac27b3f13ba612bebc36a05');
INSERT INTO "handrail_events" VALUES('1e87d341e8f9d3ad',5,'CallAllowed','a6f3a79de7c8a6094663de5d96977c8dfd4a10dda74cbea4c49773c83fb156bd','58fb849c4551bb00720fd0824bed5c17e861f140288f874e549868033c8d280d');
INSERT INTO "handrail_events" VALUES('d69e3c779522a687',1,'RunStarted','44637ed7713c8283087dcd6be665129f33370c0f0a3108952bd5371e053bcfcd','ebd5a7ae340b35108b3d25da8e608742f6b9c848bfd1a60d7a652b9abb4e5ebf');
INSERT INTO "handrail_events" VALUES('1e87d341e8f9d3ad',6,'CallDelegated','193e011d5d8cae5a374677c36d4f3dd96456412840eba7abee5f4136bca5a5f8','233a465488702c38a61c690e6db8cc013d747d4bae8dce14f9fbe322c7709971');
INSERT INTO "handrail_events" VALUES('d69e3c779522a687',2,'ModelReplied','2498b4966e8a8b912e224f316f82ac9f1079864bab96d22412c6d57525998f69','e95d7884180ce8c43c02088b8c21bf62e5c9ba958091aa450bf4ee1f9d938332');
INSERT INTO "handrail_events" VALUES('d69e3c779522a687',3,'CallRequested','86060d55595647799aa4f299a6620e52bdbc8c02cf61db16525db35ece3efaf0','e4e4c45942b0a8558c3fc72ce311c17b8564bbbe9640054843868a70f295b2b8');
INSERT INTO "handrail_events" VALUES('d69e3c779522a687',4,'CallValidated','01dc639f5a02bbfff1e87ca9ca2e4ddb8e10db5a13d632c9bef9b6620de65839','7f874fd8493eecd793bfa55e77f4855fa40f4c59c31ab40d39150f68516e2abf');
INSERT INTO "handrail_events" VALUES('d69e3c779522a687',5,'CallHeld','d8b40aa677b379882af0f7f084264efa7ae8a9801c52c09b857eae199ab5492a','f4a723afebd90e840941e68c2039a39b1f751b74d20bd35019e603e825c97363');
INSERT INTO "handrail_events" VALUES('1e87d341e8f9d3ad',7,'DelegatePaused','4c90b065d52a8a1a2459c0fcb4c2033a6c43b743740b1cbc29ced848bcfb8d8e','95b71a8bf7bf4ec46debfb683ab57f3fc3e6bcdae57629a578e609b1f49ef733');
INSERT INTO "handrail_events" VALUES('d69e3c779522a687',6,'CallApproved','7b9a23d8326ff55c89cfc061e79d29311b9eea135a336936f1ca819e30ef7f19','27058ee11f601f70990fce9158b1cac7314cee251330788f92ffadacb98bddd3');
INSERT INTO "handrail_events" VALUES('d69e3c779522a687',7,'CallStarted','d51460a287be2675c278f63a7e95dae3c92e1187e551c2f9e4346266a31faf86','185d3a7bf2ff99704f16755ece0d901702a6f8f0818fd0a184a3efbbee5b24fe');
INSERT INTO "handrail_events" VALUES('d69e3c779522a687',8,'CallSucceeded','def27170d75afc70aec6432ceda0be886f40203f9167a43429e571031fd69f08','7e4ef346cf4753b9c51850d7b0ab6262f99d6bd88fddfb0c81e8f4aa2a1da5bd');
INSERT INTO "handrail_events" VALUES('d69e3c779522a687',9,'ModelReplied','6d6e6f09711aad016301859dbafc870b378130dab1c3fbb07351eb8e5d71f530','10b47fcd42b0ae42ff3c973f591b42a9d83a04c8d70e8da33f2ac562d1bcb545');
INSERT INTO "handrail_events" VALUES('d69e3c779522a687',10,'RunFinished','b6058a164a41b3a1379b1ae3191c69f8919d51baedf2623cabe73eb4fcc78ba8','da275075afbed56fd3ef05cd02d082aba425c4b58d5c36e103238eac016ae9e4');
INSERT INTO "handrail_events" VALUES('1e87d341e8f9d3ad',8,'CallSucceeded','3d23c40b0147d7625f81e8e4ed7d28fdfa9543c46e45479d53bbdf72712fbfc3','7e4b3aef1c057b56971e20fa554dff79a64dfbe28ae9322a67f72c9266835125');
INSERT INTO "handrail_events" VALUES('1e87d341e8f9d3ad',9,'ModelReplied','4ccb0c58cfb77a00584da3140f48e0aeb9fc1a8459d19839dc61515e23664ba0','d0a2f27e8d445040b66cab50e59562201a5b2f34c6defceb40144006585d3be0');
INSERT INTO "handrail_events" VALUES('1e87d341e8f9d3ad',10,'RunFinished','8d57b6c066cd5c1788105aa7d1d3cf3305f3debcd26ac1bfb44c6cd1a3f0b07a','9df41872d3ef6da50be36217d47f7ed17f5c504e3adf5e28a42bd74639534643');
INSERT INTO "handrail_events" VALUES('2d1eaca9cf83c1ef',1,'RunStarted','63befd9eedcb1c78f8f63963b87fff6ab621fd36974b072789eaef376e17e6bb','40d1ff91b53762d9773f8daeaca2879e18d8857934ddfb5d209857102dec0337');
INSERT INTO "handrail_events" VALUES('2d1eaca9cf83c1ef',2,'ModelReplied','26763b6f698b2025b94635a6c528f2739b21701041e5b1859b097b919848f6c8','c426d86e259f41a06d534a6dad23ab3159a71e12be3282433c5386b14684cc0a');
INSERT INTO "handrail_events" VALUES('2d1eaca9cf83c1ef',3,'CallRequested','6f0d879aa0de97942bd725d0e302c130742a7aca3d079279b71294b34ea0e299','52bf8fa095ee05cfe5a810c3b863dd422985dd3da60bd2197e7be62f6ecf6f7b');
INSERT INTO "handrail_events" VALUES('2d1eaca9cf83c1ef',4,'CallValidated','8236e921905a7781231e670aec7be875006c90fceffd878ecd856de052ed513e','b5258aaec84214c36fceb14b2a006cf20060a86b302a9f745b5a9bd616806798');
INSERT INTO "handrail_events" VALUES('2d1eaca9cf83c1ef',5,'CallAllowed','d85dc0d1ab5fa30ab65b122d513990f7c1c246b710582c5f85ca344fd2a5f7a8','3ee44e22346dfa46e1348186552149ba2c63b30f066cf68889abc476371406e8');
INSERT INTO "handrail_events" VALUES('2d1eaca9cf83c1ef',6,'CallStarted','91034a40ea644197fcf7c8c1ca5b55cd553f6abe7fcd1562bec1f40699d97c1d','ec5d1ef5d94c01b6c311c2b67bff90c08af8606a998854fa2c8e74f9dbd5395a');
INSERT INTO "handrail_events" VALUES('2d1eaca9cf83c1ef',7,'CallSucceeded','d1976cbd5a5f67214fd852965285111f02e452285544ce4c7fdc71b1199a448c','0f99d6ec5f680537a94a41822ba8427cf77ea0237a58949f0c2d4863a8795f5f');
INSERT INTO "handrail_events" VALUES('2d1eaca9cf83c1ef',8,'RunFinished','01f64e10f4f0946ab526957a9b303cc388ecbb49b1e3449324dda6b3cfe08120','cd267da788717572dff3fc632e7dc657c0565e6576c9fcaab50ed3a3f702f249');
INSERT INTO "handrail_events" VALUES('f66414b016270f4d',1,'RunStarted','73a7d152773650982a3891eb86df0b5b89883349f3e7a9fbf5a6c61fbae32b30','732e49cbecfe3d5ceafdfe2d05dfbfcc628fa1f009ef4e9ceaaaf72f79b6749c');
INSERT INTO "handrail_events" VALUES('f66414b016270f4d',2,'ModelReplied','9fe2eb6c52c931369373299939f03d98259859dd2ca408fb15d710ef5032699f','9e1a6dfbe6a4dd8445dceca3b4c2f92a4cfccda9b9157aa2f7564f5867d54113');
INSERT INTO "handrail_events" VALUES('f66414b016270f4d',3,'CallRequested','c48a3ae159dfa4597854b21dbfefd5e9fd546b276b90ec2efcc4cef572ba9751','adbff956cda105fc1787def69706348886d244aa589ace04fbb71b6ef81c4cae');
INSERT INTO "handrail_events" VALUES('f66414b016270f4d',4,'CallValidated','ce6e180432656ab9553e4d8ed28d9b3bee992c04096b7454b50e0afe4f5feb3e','6cb3506ce7e6fd1e45684742f3ae3b8192be0ec8c966c35736a734e6ff57c7f9');
INSERT INTO "handrail_events" VALUES('f66414b016270f4d',5,'CallAllowed','0efcfb5d66d1501e9de943beb027c0fbc3fc118f1ddec1ab16b2e604df862c4b','6f6e36d5c152ef50ce3d8fb6e84770374cde52090e92f516d9096b31c131c88c');
INSERT INTO "handrail_events" VALUES('f66414b016270f4d',6,'CallStarted','efbb2772f12e1286d2a2a1187aefbf481ccc7ca1a57096826d82b39fc53cc72b','ff3b218abec7ea19c6f56ad8e1bec1228af87e8f01a13386827e422722dbb345');
INSERT INTO "handrail_events" VALUES('f66414b016270f4d',7,'CallLost','d714adecc633032ecc302d4010ce4ed04e8c253087a613ec2298afe7971084e6','5a78a2beada9db7442c79319a5b4b6cb24db6c3891d9ab4685b9ff93b01597de');
INSERT INTO "handrail_events" VALUES('f66414b016270f4d',8,'RetryOrdered','bed5d8919d8d07b0cf56ef395bf7e143dd1fa76277604a04f1f7861decb001f9','cee2ee90dff7905f9ab452fc4a1b3843a053fc955136f1421f3c1fe3d5d9805c');
INSERT INTO "handrail_events" VALUES('f66414b016270f4d',9,'CallStarted','721e9a3cd731963067d2417e0bf6f4d13dd6a2384fdbdda9deb8a3f9c4c43f80','f1836605cc9e646ffa6480b5b5365b9ad6a4140e127817abb7b56378c5e98df7');
INSERT INTO "handrail_events" VALUES('f66414b016270f4d',10,'CallLost','44ff2550b4c1cc724d4a44ed4298d05a78b0deb5dafd19595298a4d7f11af205','b1c3e7ccd9655dcff29b844f0e070985c54fd40e66e670018fd3948f3d0d3d1c');
INSERT INTO "handrail_events" VALUES('f66414b016270f4d',11,'CallFailed','91b1058308fe48d67d9d6889ba75ec4097880e3203448b48b684e8343a71fa2e','29105e7d11fdfae8f410d1c16ef59fcbc890cc4de2ca41f7af5e2334e9f4488a');
INSERT INTO "handrail_events" VALUES('f66414b016270f4d',12,'LateOutcome','7b62c749f48be78d76fb7ce55e5a8ebe50ae971bd444b657f560f73a5a1a8aca','782b8c4e11c041b2036816c6cce21568f580414d826786a088cdb5fe02c79b9d');
INSERT INTO "handrail_events" VALUES('f66414b016270f4d',13,'LateOutcome','68d1f06cf8b0f06771df148bac7386dfc52f5ca825017c9d62b41953266021d2','8dee97c7bbe4d5d85919645ee11298249e50d58dcc361df119f17f471bd19b44');
INSERT INTO "handrail_events" VALUES('f66414b016270f4d',14,'ModelReplied','0bd4f68d92fb83510f9c9ca5f60a5f655d52e31d6e6ca2551b69f20c743737cd','71094a8ce5e4d5fa77b9c2409a8eaadfa123b852e9a33bc2beb7ebce75bf6553');
INSERT INTO "handrail_events" VALUES('f66414b016270f4d',15,'RunFinished','6b6791e8f87cdd83ccb98fc2d9393c6025ee782df5dde367045141e28fae05d0','f5b112f046e78f9a5169302405abe39487489f9f4e96e262f19b5e69596c7e42');
INSERT INTO "handrail_events" VALUES('gate-1',1,'RunStarted','a403f5eaa7e0d2fcad04c5b9c421f11a42a63c961294961cf4dcb3d7dcfdb3e5','5e6c1947ac71330b9204bf8f58fbf70127f5b4b6f69405020aae5b43672ba408');
INSERT INTO "handrail_events" VALUES('gate-1',2,'CallsSubmitted','0934c00e21515ad9759ce22ffb6d614264c04d380896073db5efc62c2a5546a2','58ee938596cef976a5926aa5e8c3efa641bd250e149f5a8fbcfa4d998b139158');
INSERT INTO "handrail_events" VALUES('gate-1',3,'CallRequested','b08f7226ff7a8baf065d1f69956b787d8ceb8f69c139c359ccf29eb0d145f658','8901dee8d48c8ad16c1d26be8397ca4c3b0152a2fdb630d21b01a818ab13c0b5');
INSERT INTO "handrail_events" VALUES('gate-1',4,'CallValidated','3ba400add9bbc00ef5139914b283d5df7df6ff6146bd238145af0dd3827bc2d0','a7236f68c702b2a7d1c8e297056e20037d0cb3479c834aa256f33eb1ac68aaad');
INSERT INTO "handrail_events" VALUES('gate-1',5,'CallHeld','cbcb30820c3498024311f334c26ab5558f1e5ccfe37125e7d5fafe4e4171fa1e','4be09756f67834f7fc2dddc6fe4fa6c542863e4623804e7a09d24846992f885e');
INSERT INTO "handrail_events" VALUES('gate-1',6,'CallEdited','df7f3dd04fb9790fda18b1db76f28076b9f7ca2da4d687145cf7da9b9aafdf1e','c4777955589465f29b06f8927ec9b71a31f83ef8842d8c695f221b8fb6f72135');
INSERT INTO "handrail_events" VALUES('gate-1',7,'CallApproved','4e8fa6839d8cd5ca31ca30c3d2cb6526e5211471c17d7ce8f59500e541cdfb0a','f33d2875cc3eeed94af9fe50ed3417c228ea0de4e37b7df5c264ca5b7862d3be');
INSERT INTO "handrail_events" VALUES('gate-1',8,'CallStarted','f251ab10d7381192bd8e2a4fce29c342d8fe45b4f5176eec4a5772c4de9b44f3','6202265b50c9e7e3b84d3c062d2927382707ade7efef85502b5a7b1a953ffdfb');
INSERT INTO "handrail_events" VALUES('gate-1',9,'CallSucceeded','646f890364bea0d3dd5855d05ad3ecfce99bb5b88374e2c41a1bc87bb78ea137','47e5e2e0a182a92b5d861266f2e31f59f7993a8f3bf1d30358bf44ab0dda110a');
INSERT INTO "handrail_events" VALUES('cd275e878412c7d9',1,'RunStarted','956c9a5d9ae6c5f5286de4b30d9d5ca36b1f434ddf7829d9f90c325be0307364','8d14b0675e04016f4b52cd5ef5c75fbfbc39e206b415c498365dbe8ef8eb1ab6');
INSERT INTO "handrail_events" VALUES('cd275e878412c7d9',2,'ModelReplied','188f7d3d91b9e64ef4049c2384f458fc347f3ca853c0019ca3a35bb9115eeb7b','ee023065f47370521dc96911a54cbfe88f380eb41eb9bb90dd1d0622bc40c58f');
INSERT INTO "handrail_events" VALUES('cd275e878412c7d9',3,'RunFinished','648205c36a7fda606ce171e2a04588313766a40712c133c54af825ec7ca025cc','2a3f532dbc663fdd926702fd96478b20e690c31b68f5cfd56bb642c89bf32e61');
INSERT INTO "handrail_events" VALUES('cd275e878412c7d9',4,'RunErased','bbbdcb0b2d030591957661cef9365674bff362a7c65a8798c4eb6e055fe74c47','d80490ac29978ef373cfb4c8ce3ebaebd60b718d9e4c22951e8e28bf8a96d2ed');
INSERT INTO "handrail_events" VALUES('0b713d4545b3ed20',1,'RunStarted','bc52e49f59cbfa702399a4630261086287e22cea9ae3576eb2784f60937cc39a','421fef697a02f8a18437ab76ff6040b74628b17e999d1cdea0b3791ef41aba98');
INSERT INTO "handrail_events" VALUES('0b713d4545b3ed20',2,'ModelReplied','fbc5aad642474710c1ec918104bd1cf52398f0debd7178a7c0894d0fb95b989c','d9aa5f7c897247be0f61149b16bf03a5ebede72e8775ba4f49e0ae4ec39828d1');
INSERT INTO "handrail_events" VALUES('0b713d4545b3ed20',3,'CallRequested','2da5b154f02424dc63af0a80bec5350984c61e31b6347f9ad45a92819f66f2f6','743df65aee8550991e8e6552d4d09547b56f75f6c6102dd98c9e1ee1c4d04f27');
INSERT INTO "handrail_events" VALUES('0b713d4545b3ed20',4,'CallValidated','98f98d16f11c8c052da484bd76be9b5a5d32de63d9d35d2bc8aef6974aad1207','9fa8bf28650cb43fa666b811c78783eb98da9487641c34b88e105b8cd5166514');
INSERT INTO "handrail_events" VALUES('0b713d4545b3ed20',5,'CallHeld','7c6ebcad786c25b32169eaf19074d2b818243f5f50b6b900551dfc37b8fb9049','6c31ac5393a7e1eeeb96bd5c38f286355c79620b5051191e068f28d7079a7648');
INSERT INTO "handrail_events" VALUES('0b713d4545b3ed20',6,'CallApproved','d1c83b593155e9045d2dd2ca4272f4ea98dc0d6fe4d42fda00e702cb9b171dec','f5dc1f4398a628a892b54fa10f237146cc7568c7ef613da9568cafa5278d261f');
CREATE TABLE handrail_format (
	version INTEGER NOT NULL
);
INSERT INTO "handrail_format" VALUES(2);
CREATE TABLE handrail_payloads (
	run_id TEXT NOT NULL, 
	seq INTEGER NOT NULL, 
	salt TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (run_id, seq)
);
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',1,'da532a3e41c1b8cb794e9c5ed6ea038e','{"at":"2026-12-31T11:40:01.113944Z","run_id":"a3a16920005b04c3","prompt":"Look at everything.","agent":"agent","model":"scripted","instructions":"Be brief.","tools":[{"name":"weather","description":"Today''s weather in a city.","input_schema":{"type":"object","properties":{"city":{"type":"string"}},"required":["city"],"additionalProperties":false},"output_schema":{"type":"string"}},{"name":"scan","description":"Scan.","input_schema":{"type":"object"},"output_schema":{}}],"principal":{"id":"ann","roles":["support"]},"continues":null,"parent":null,"tool_choice":"any","output":null,"has_deps":false,"untrusted":"","origin":""}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',2,'022784db90c606a17a40bf1506afe702','{"at":"2026-12-31T11:40:01.147456Z","text":"You must call one of your tools now. Do not answer in text.","choice":"any"}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',3,'e6350eef564d54ec069f55120429005d','{"at":"2026-12-31T11:40:01.153939Z","reply":{"text":"","calls":[{"name":"weather","arguments":"{\"city\": \"Lyon\"}","wire_id":"6b7178448"},{"name":"weather","arguments":"{\"city\": \"Atlantis\"}","wire_id":"7e74b819b"},{"name":"nothing","arguments":"{}","wire_id":"ad40b11d5"},{"name":"scan","arguments":"{}","wire_id":"a15d09e60"}],"stop":"complete","usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0},"opaque":null,"model":""},"seconds":0.0003633010001067305}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',4,'6543ba62915dadd80c26072825656134','{"at":"2026-12-31T11:40:01.153939Z","call_id":"a3a16920005b04c3-1","name":"weather","arguments":"{\"city\": \"Lyon\"}","wire_id":"6b7178448"}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',5,'7bf74986069f90e2c343a075b5aff52b','{"at":"2026-12-31T11:40:01.153939Z","call_id":"a3a16920005b04c3-1","arguments":"{\"city\": \"Lyon\"}","fingerprint":"b164381c9cc0bc4b00a9c41ceeb0ecc63d78efa1c0741c2439831ce0485afc78","declaration":{"effect":"read","trusted":false,"outbound":false,"targets":[],"idempotent":false,"assumed":false,"delegates":false}}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',6,'28b265f53f58ea0275219a5905203c89','{"at":"2026-12-31T11:40:01.153939Z","call_id":"a3a16920005b04c3-1","reason":"it only reads","rule":"default","terms":{"roles":[],"not_requester":false}}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',7,'3486c3c86b4db938e4b6d55dcf22584c','{"at":"2026-12-31T11:40:01.153939Z","call_id":"a3a16920005b04c3-2","name":"weather","arguments":"{\"city\": \"Atlantis\"}","wire_id":"7e74b819b"}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',8,'82c5e83b7bb3d473599faa812426c311','{"at":"2026-12-31T11:40:01.153939Z","call_id":"a3a16920005b04c3-2","arguments":"{\"city\": \"Atlantis\"}","fingerprint":"b164381c9cc0bc4b00a9c41ceeb0ecc63d78efa1c0741c2439831ce0485afc78","declaration":{"effect":"read","trusted":false,"outbound":false,"targets":[],"idempotent":false,"assumed":false,"delegates":false}}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',9,'bbb4137dfe4d5ad73ef4c398e9d11ed5','{"at":"2026-12-31T11:40:01.153939Z","call_id":"a3a16920005b04c3-2","reason":"it only reads","rule":"default","terms":{"roles":[],"not_requester":false}}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',10,'93f5e05ae93c804043020715ee396a8e','{"at":"2026-12-31T11:40:01.153939Z","call_id":"a3a16920005b04c3-3","name":"nothing","arguments":"{}","wire_id":"ad40b11d5"}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',11,'4a6fdb0d64c47e156bb6ae6411ca228c','{"at":"2026-12-31T11:40:01.153939Z","call_id":"a3a16920005b04c3-3","cause":"invalid","result":"Not run: there is no tool named \"nothing\". The nearest names are: scan, weather.","by":null,"traceback":null,"rule":""}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',12,'93459fb4160d7bd05f4cdb55024f4dd7','{"at":"2026-12-31T11:40:01.153939Z","call_id":"a3a16920005b04c3-4","name":"scan","arguments":"{}","wire_id":"a15d09e60"}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',13,'f82ff5d68a44e29d71fee12a82d4a7b9','{"at":"2026-12-31T11:40:01.153939Z","call_id":"a3a16920005b04c3-4","arguments":"{}","fingerprint":"796f043f54d852e38356f2e469e0973900a77957c880f40139bb6cb503e99457","declaration":{"effect":"read","trusted":false,"outbound":false,"targets":[],"idempotent":false,"assumed":false,"delegates":false}}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',14,'e43f63e33217f8f37eb3305c69b1f748','{"at":"2026-12-31T11:40:01.153939Z","call_id":"a3a16920005b04c3-4","reason":"it only reads","rule":"default","terms":{"roles":[],"not_requester":false}}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',15,'5638018ace6e9a813e2485c597d4f19d','{"at":"2026-12-31T11:40:01.176257Z","call_id":"a3a16920005b04c3-1","lease":{"host":"host","pid":4660,"token":"68f28baca6b7a4fc","seconds":30.0},"rule":"default","charges":[]}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',16,'a128b0c7c8da0f3743b4486a8b5a051a','{"at":"2026-12-31T11:40:01.182840Z","call_id":"a3a16920005b04c3-2","lease":{"host":"host","pid":4660,"token":"822f19f8eee8dd98","seconds":30.0},"rule":"default","charges":[]}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',17,'a8efd7f4ef0d3399f9bf0c5d2b83a7eb','{"at":"2026-12-31T11:40:01.187766Z","call_id":"a3a16920005b04c3-4","lease":{"host":"host","pid":4660,"token":"4f5ae005c47ead08","seconds":30.0},"rule":"default","charges":[]}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',18,'00811d5aaad1ff5f580d878e69aa1a94','{"at":"2026-12-31T11:40:01.192442Z","call_id":"a3a16920005b04c3-1","result":"Sunny in Lyon","seconds":0.0004236719996697502,"whole":null,"traceback":null,"by":null,"attachments":[]}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',19,'6653829ca28a2088f81592c280c1dc59','{"at":"2026-12-31T11:40:01.199780Z","call_id":"a3a16920005b04c3-2","result":"No such city.","seconds":0.000308319999021478,"whole":null,"traceback":null,"by":null,"attachments":[]}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',20,'9fcc82abb9d36ca75dfbce58e48f1a63','{"at":"2026-12-31T11:40:01.205716Z","call_id":"a3a16920005b04c3-4","result":"[\"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx\n[Cut here, of 1,023 bytes. Read on with read_result(call_id=\"a3a16920005b04c3-4\", offset=403).]","seconds":0.000922495999475359,"whole":"[\"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx\",\"[file: ab.png]\"]","traceback":null,"by":null,"attachments":[{"name":"ab.png","media_type":"image/png","base64":"UE5H"}]}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',21,'de782d973328f0b0f65711505b9d05a1','{"at":"2026-12-31T11:40:01.210038Z","tools":[{"name":"weather","description":"Today''s weather in a city.","input_schema":{"type":"object","properties":{"city":{"type":"string"}},"required":["city"],"additionalProperties":false},"output_schema":{"type":"string"}},{"name":"scan","description":"Scan.","input_schema":{"type":"object"},"output_schema":{}},{"name":"read_result","description":"Read more of a result that was cut. Use the values given at the cut.","input_schema":{"type":"object","properties":{"call_id":{"type":"string"},"offset":{"type":"integer","minimum":0}},"required":["call_id","offset"]},"output_schema":{}}]}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',22,'015f92447d1714bb81e68e0501c7339f','{"at":"2026-12-31T11:40:01.215105Z","reply":{"text":"","calls":[],"stop":"complete","usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0},"opaque":null,"model":""},"seconds":7.078500129864551e-05}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',23,'b2df28500a3f9fc9c5ff84f84e825c0f','{"at":"2026-12-31T11:40:01.215105Z","text":"Your reply was empty. Answer the user, or call a tool."}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',24,'cc8624656f6531ee29956eb4ff714076','{"at":"2026-12-31T11:40:01.219494Z","error":"Down."}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',25,'5af58bd04bb8d59e467efb4cfb5c052a','{"at":"2026-12-31T11:40:01.230136Z","model":"scripted"}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',26,'b5fe2118ac81bf24825b2cfd018625d2','{"at":"2026-12-31T11:40:01.237862Z","reply":{"text":"Voil\u00e0.","calls":[],"stop":"complete","usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0},"opaque":null,"model":""},"seconds":0.00019636300021375064}');
INSERT INTO "handrail_payloads" VALUES('a3a16920005b04c3',27,'778499cd97a9256e6f566720cc8bc0ff','{"at":"2026-12-31T11:40:01.237862Z","text":"Voil\u00e0."}');
INSERT INTO "handrail_payloads" VALUES('664a54f09212c356',1,'39cdc7b66569cefdb1184883cd43f7dd','{"at":"2026-12-31T11:40:01.247086Z","run_id":"664a54f09212c356","prompt":"Too long.","agent":"agent","model":"scripted","instructions":"Be brief.","tools":[{"name":"weather","description":"Today''s weather in a city.","input_schema":{"type":"object","properties":{"city":{"type":"string"}},"required":["city"],"additionalProperties":false},"output_schema":{"type":"string"}},{"name":"scan","description":"Scan.","input_schema":{"type":"object"},"output_schema":{}}],"principal":{"id":"ann","roles":["support"]},"continues":{"run_id":"a3a16920005b04c3","events":27},"parent":null,"tool_choice":"auto","output":null,"has_deps":false,"untrusted":"","origin":""}');
INSERT INTO "handrail_payloads" VALUES('664a54f09212c356',2,'99f02f79f7ff4dde0bceb4f4d1117bb5','{"at":"2026-12-31T11:40:01.254149Z","tools":[{"name":"weather","description":"Today''s weather in a city.","input_schema":{"type":"object","properties":{"city":{"type":"string"}},"required":["city"],"additionalProperties":false},"output_schema":{"type":"string"}},{"name":"scan","description":"Scan.","input_schema":{"type":"object"},"output_schema":{}},{"name":"read_result","description":"Read more of a result that was cut. Use the values given at the cut.","input_schema":{"type":"object","properties":{"call_id":{"type":"string"},"offset":{"type":"integer","minimum":0}},"required":["call_id","offset"]},"output_schema":{}}]}');
INSERT INTO "handrail_payloads" VALUES('664a54f09212c356',3,'508e13c5c24c217a16c500526bdd979f','{"at":"2026-12-31T11:40:01.259092Z","cut":{"runs":1,"steps":0,"result_bytes":null,"files":0}}');
INSERT INTO "handrail_payloads" VALUES('664a54f09212c356',4,'9f8d2c7ff183fcd58a0bdd0c232d4db3','{"at":"2026-12-31T11:40:01.265263Z"}');
INSERT INTO "handrail_payloads" VALUES('664a54f09212c356',5,'6b19d14634e9be5a161d6fd442ac25dc','{"at":"2026-12-31T11:40:01.270184Z","error":"Long. Nothing more can be left out: shorten the prompt, or resume on a model with a larger context."}');
INSERT INTO "handrail_payloads" VALUES('664a54f09212c356',6,'e117e787b4036ff42fb7646f8d9b0132','{"at":"2026-12-31T11:40:01.274657Z","by":"alice"}');
INSERT INTO "handrail_payloads" VALUES('1e87d341e8f9d3ad',1,'8f1f5a6d97fa04a80168d710845988e1','{"at":"2026-12-31T11:40:01.284359Z","run_id":"1e87d341e8f9d3ad","prompt":"Delegate.","agent":"agent","model":"scripted","instructions":"","tools":[{"name":"clerk","description":"Chores.","input_schema":{"type":"object","properties":{"task":{"type":"string","pattern":"\\S","description":"What to do, with all the facts needed. The agent sees nothing else."}},"required":["task"]},"output_schema":{}}],"principal":null,"continues":null,"parent":null,"tool_choice":"auto","output":null,"has_deps":false,"untrusted":"","origin":""}');
INSERT INTO "handrail_payloads" VALUES('1e87d341e8f9d3ad',2,'f47f8f6c0ea128adb66f54cd7282b214','{"at":"2026-12-31T11:40:01.295497Z","reply":{"text":"","calls":[{"name":"clerk","arguments":"{\"task\": \"Refund A.\"}","wire_id":"6b7178448"}],"stop":"complete","usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0},"opaque":null,"model":""},"seconds":9.982899973692838e-05}');
INSERT INTO "handrail_payloads" VALUES('1e87d341e8f9d3ad',3,'dee34907d2b8765ca677f2d7089b7d0e','{"at":"2026-12-31T11:40:01.295497Z","call_id":"1e87d341e8f9d3ad-1","name":"clerk","arguments":"{\"task\": \"Refund A.\"}","wire_id":"6b7178448"}');
INSERT INTO "handrail_payloads" VALUES('1e87d341e8f9d3ad',4,'89e6ee6694ba8aa0fb3df53eda147284','{"at":"2026-12-31T11:40:01.295497Z","call_id":"1e87d341e8f9d3ad-1","arguments":"{\"task\": \"Refund A.\"}","fingerprint":"8831e3f8c5978b0a7882102744fa3632816fe90d6028fb34e721a16eefd26f31","declaration":{"effect":"write","trusted":true,"outbound":false,"targets":[],"idempotent":false,"assumed":false,"delegates":true}}');
INSERT INTO "handrail_payloads" VALUES('1e87d341e8f9d3ad',5,'1a18d121f12108eec62cac05642e9fdd','{"at":"2026-12-31T11:40:01.295497Z","call_id":"1e87d341e8f9d3ad-1","reason":"each call of this agent passes the gate","rule":"default","terms":{"roles":[],"not_requester":false}}');
INSERT INTO "handrail_payloads" VALUES('d69e3c779522a687',1,'a2995a3e2d41fe4ba18d4262697bb015','{"at":"2026-12-31T11:40:01.303857Z","run_id":"d69e3c779522a687","prompt":"Refund A.","agent":"clerk","model":"scripted","instructions":"","tools":[{"name":"refund","description":"Refund a client.","input_schema":{"type":"object","properties":{"client":{"type":"string"},"amount":{"type":"number"}},"required":["client","amount"],"additionalProperties":false},"output_schema":{"type":"string"}}],"principal":null,"continues":null,"parent":{"run_id":"1e87d341e8f9d3ad","events":5},"tool_choice":"auto","output":null,"has_deps":false,"untrusted":"","origin":""}');
INSERT INTO "handrail_payloads" VALUES('1e87d341e8f9d3ad',6,'98b38efca06b8e0b4918b256370ac721','{"at":"2026-12-31T11:40:01.306008Z","call_id":"1e87d341e8f9d3ad-1","run_id":"d69e3c779522a687","rule":"default","charges":[]}');
INSERT INTO "handrail_payloads" VALUES('d69e3c779522a687',2,'83904c3408505700319cf5db7152829b','{"at":"2026-12-31T11:40:01.315533Z","reply":{"text":"","calls":[{"name":"refund","arguments":"{\"client\": \"A\", \"amount\": 1}","wire_id":"6b7178448"}],"stop":"complete","usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0},"opaque":null,"model":""},"seconds":6.216200017661322e-05}');
INSERT INTO "handrail_payloads" VALUES('d69e3c779522a687',3,'2ad9530842da550b6214e43e9a148c11','{"at":"2026-12-31T11:40:01.315533Z","call_id":"d69e3c779522a687-1","name":"refund","arguments":"{\"client\": \"A\", \"amount\": 1}","wire_id":"6b7178448"}');
INSERT INTO "handrail_payloads" VALUES('d69e3c779522a687',4,'c89ac58f048ffc7163c883167a8dd1a3','{"at":"2026-12-31T11:40:01.315533Z","call_id":"d69e3c779522a687-1","arguments":"{\"client\": \"A\", \"amount\": 1}","fingerprint":"106ef3a32d7495ebfe31cb55040e75b4074d31398247054fdd4e80ce0dba69ef","declaration":{"effect":"irreversible","trusted":false,"outbound":false,"targets":[],"idempotent":false,"assumed":false,"delegates":false}}');
INSERT INTO "handrail_payloads" VALUES('d69e3c779522a687',5,'86629c2fe7661838165c3d15540ecf5f','{"at":"2026-12-31T11:40:01.315533Z","call_id":"d69e3c779522a687-1","reason":"refund cannot be undone","expires":"2027-01-07T11:40:01.315533Z","rule":"default","terms":{"roles":[],"not_requester":false},"origins":[],"preview":""}');
INSERT INTO "handrail_payloads" VALUES('1e87d341e8f9d3ad',7,'0ffa61375236e40b1e5e8f2af7631240','{"at":"2026-12-31T11:40:01.322673Z","call_id":"1e87d341e8f9d3ad-1"}');
INSERT INTO "handrail_payloads" VALUES('d69e3c779522a687',6,'76f7515841a88ca66cdc68ffbf12bdad','{"at":"2026-12-31T11:40:01.327984Z","call_id":"d69e3c779522a687-1","by":"alice","binding":"4ecda572fea4e089b0cca15706720d33e658af2530c60a68c0f7681bea289c52","note":"","roles":[],"notice":""}');
INSERT INTO "handrail_payloads" VALUES('d69e3c779522a687',7,'67497902e014e489b12d07bc839bbadc','{"at":"2026-12-31T11:40:01.346959Z","call_id":"d69e3c779522a687-1","lease":{"host":"host","pid":4660,"token":"9bf371731f2a0c67","seconds":30.0},"rule":"","charges":[]}');
INSERT INTO "handrail_payloads" VALUES('d69e3c779522a687',8,'5944e440a233eecd7adcbcdfac212ce0','{"at":"2026-12-31T11:40:01.351033Z","call_id":"d69e3c779522a687-1","result":"payment 1","seconds":0.000406786000894499,"whole":null,"traceback":null,"by":null,"attachments":[]}');
INSERT INTO "handrail_payloads" VALUES('d69e3c779522a687',9,'b9c62b0622f13ade3e6f98deec55a5b9','{"at":"2026-12-31T11:40:01.356046Z","reply":{"text":"ok","calls":[],"stop":"complete","usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0},"opaque":null,"model":""},"seconds":0.0001278710005863104}');
INSERT INTO "handrail_payloads" VALUES('d69e3c779522a687',10,'7d83723f79908cead53729a21313db4b','{"at":"2026-12-31T11:40:01.356046Z","text":"ok"}');
INSERT INTO "handrail_payloads" VALUES('1e87d341e8f9d3ad',8,'bc95f75fe901e89671fd61a58447bb90','{"at":"2026-12-31T11:40:01.360026Z","call_id":"1e87d341e8f9d3ad-1","result":"ok","seconds":0.0,"whole":null,"traceback":null,"by":null,"attachments":[]}');
INSERT INTO "handrail_payloads" VALUES('1e87d341e8f9d3ad',9,'6c4ab3db7c0ff4db6001b353f4e1a17a','{"at":"2026-12-31T11:40:01.363518Z","reply":{"text":"ok","calls":[],"stop":"complete","usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0},"opaque":null,"model":""},"seconds":5.3559999287244864e-05}');
INSERT INTO "handrail_payloads" VALUES('1e87d341e8f9d3ad',10,'4f87f0cf0e9279af2e73df203f0b16b8','{"at":"2026-12-31T11:40:01.363518Z","text":"ok"}');
INSERT INTO "handrail_payloads" VALUES('2d1eaca9cf83c1ef',1,'25421ae10b5782c4e9fcd4d590c60ae1','{"at":"2026-12-31T11:40:01.367977Z","run_id":"2d1eaca9cf83c1ef","prompt":"Count.","agent":"agent","model":"scripted","instructions":"","tools":[{"name":"final_answer","description":"Give your final answer. Call it once, alone, when you have all you need.","input_schema":{"type":"object","properties":{"answer":{"type":"array","items":{"type":"integer"}}},"required":["answer"],"additionalProperties":false},"output_schema":{"x-wrapped":true}}],"principal":null,"continues":null,"parent":null,"tool_choice":"auto","output":{"name":"final_answer","description":"Give your final answer. Call it once, alone, when you have all you need.","input_schema":{"type":"object","properties":{"answer":{"type":"array","items":{"type":"integer"}}},"required":["answer"],"additionalProperties":false},"output_schema":{"x-wrapped":true}},"has_deps":false,"untrusted":"","origin":""}');
INSERT INTO "handrail_payloads" VALUES('2d1eaca9cf83c1ef',2,'9da8a71ccf7114779b00bcf9a366f743','{"at":"2026-12-31T11:40:01.385268Z","reply":{"text":"","calls":[{"name":"final_answer","arguments":"{\"answer\": [1, 2]}","wire_id":"6b7178448"}],"stop":"complete","usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0},"opaque":null,"model":""},"seconds":0.00011046499821532052}');
INSERT INTO "handrail_payloads" VALUES('2d1eaca9cf83c1ef',3,'4359bb2e3ac2e6bb75388fa9af539534','{"at":"2026-12-31T11:40:01.385268Z","call_id":"2d1eaca9cf83c1ef-1","name":"final_answer","arguments":"{\"answer\": [1, 2]}","wire_id":"6b7178448"}');
INSERT INTO "handrail_payloads" VALUES('2d1eaca9cf83c1ef',4,'d615946fe7f574e75ecac81dba9f695d','{"at":"2026-12-31T11:40:01.385268Z","call_id":"2d1eaca9cf83c1ef-1","arguments":"{\"answer\": [1, 2]}","fingerprint":"ecd4a4b939a400be551e7c81c2fea6ac1eb6e5e06481ee31f7f9739a4db6cbf0","declaration":{"effect":"read","trusted":true,"outbound":false,"targets":[],"idempotent":false,"assumed":false,"delegates":false}}');
INSERT INTO "handrail_payloads" VALUES('2d1eaca9cf83c1ef',5,'8b02b16b73b649c9fa632b19f506ecd0','{"at":"2026-12-31T11:40:01.385268Z","call_id":"2d1eaca9cf83c1ef-1","reason":"it only reads","rule":"default","terms":{"roles":[],"not_requester":false}}');
INSERT INTO "handrail_payloads" VALUES('2d1eaca9cf83c1ef',6,'2cc2df96d046b355b340da77ed5794e9','{"at":"2026-12-31T11:40:01.392240Z","call_id":"2d1eaca9cf83c1ef-1","lease":{"host":"host","pid":4660,"token":"b5e3cf0bb76ef9ce","seconds":30.0},"rule":"default","charges":[]}');
INSERT INTO "handrail_payloads" VALUES('2d1eaca9cf83c1ef',7,'f1a0f07c07bbccc99c3fac089aa40b20','{"at":"2026-12-31T11:40:01.396157Z","call_id":"2d1eaca9cf83c1ef-1","result":"The answer was received.","seconds":0.0004566509996948298,"whole":null,"traceback":null,"by":null,"attachments":[]}');
INSERT INTO "handrail_payloads" VALUES('2d1eaca9cf83c1ef',8,'b06c87a47cd461bf6fb42980adcce1eb','{"at":"2026-12-31T11:40:01.399998Z","text":"[1, 2]"}');
INSERT INTO "handrail_payloads" VALUES('f66414b016270f4d',1,'cad65eb846fa9d02ad56a0a092f58fbf','{"at":"2026-12-31T11:40:01.405774Z","run_id":"f66414b016270f4d","prompt":"Be slow.","agent":"agent","model":"scripted","instructions":"","tools":[{"name":"slow","description":"","input_schema":{"type":"object"},"output_schema":{}}],"principal":null,"continues":null,"parent":null,"tool_choice":"auto","output":null,"has_deps":false,"untrusted":"","origin":""}');
INSERT INTO "handrail_payloads" VALUES('f66414b016270f4d',2,'7ab70c979620a8585a4aa08c7892526e','{"at":"2026-12-31T11:40:01.415698Z","reply":{"text":"","calls":[{"name":"slow","arguments":"{}","wire_id":"6b7178448"}],"stop":"complete","usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0},"opaque":null,"model":""},"seconds":6.785200093872845e-05}');
INSERT INTO "handrail_payloads" VALUES('f66414b016270f4d',3,'b7b8cd88ac1ecbb0a11c48f4b3dd0e76','{"at":"2026-12-31T11:40:01.415698Z","call_id":"f66414b016270f4d-1","name":"slow","arguments":"{}","wire_id":"6b7178448"}');
INSERT INTO "handrail_payloads" VALUES('f66414b016270f4d',4,'8ad265ae68a2868b154078d297ff894b','{"at":"2026-12-31T11:40:01.415698Z","call_id":"f66414b016270f4d-1","arguments":"{}","fingerprint":"2e30558acaa0c3a05e56318854ed39d76607a747c2ba7ea34621a87a021bef9d","declaration":{"effect":"write","trusted":false,"outbound":false,"targets":[],"idempotent":false,"assumed":false,"delegates":false}}');
INSERT INTO "handrail_payloads" VALUES('f66414b016270f4d',5,'0a1873d74e0f844bba7487a9d17599c8','{"at":"2026-12-31T11:40:01.415698Z","call_id":"f66414b016270f4d-1","reason":"the model has read nothing untrusted","rule":"default","terms":{"roles":[],"not_requester":false}}');
INSERT INTO "handrail_payloads" VALUES('f66414b016270f4d',6,'5e4937138f37ffd70aee3eb0d3caeac0','{"at":"2026-12-31T11:40:01.421935Z","call_id":"f66414b016270f4d-1","lease":{"host":"host","pid":4660,"token":"50de24a75126e6f3","seconds":0.05},"rule":"default","charges":[]}');
INSERT INTO "handrail_payloads" VALUES('f66414b016270f4d',7,'709181dc7c2839713b3fc4c25fe3a9bc','{"at":"2026-12-31T11:40:01.476339Z","call_id":"f66414b016270f4d-1","reason":"it gave no result within 0.05 s","seconds":0.05109397599881049,"traceback":null}');
INSERT INTO "handrail_payloads" VALUES('f66414b016270f4d',8,'7e39bc9795f4d389e4f5c01c544fced6','{"at":"2026-12-31T11:40:01.484698Z","call_id":"f66414b016270f4d-1","by":"alice","note":""}');
INSERT INTO "handrail_payloads" VALUES('f66414b016270f4d',9,'eb1131675340986fccec8e1d49504901','{"at":"2026-12-31T11:40:01.492248Z","call_id":"f66414b016270f4d-1","lease":{"host":"host","pid":4660,"token":"3c97d14acc11f0cf","seconds":0.05},"rule":"default","charges":[]}');
INSERT INTO "handrail_payloads" VALUES('f66414b016270f4d',10,'674dcbcf7316dc0c856788d6f97a0fa9','{"at":"2026-12-31T11:40:01.547077Z","call_id":"f66414b016270f4d-1","reason":"it gave no result within 0.05 s","seconds":0.050925144998473115,"traceback":null}');
INSERT INTO "handrail_payloads" VALUES('f66414b016270f4d',11,'be00bf86f244d3a22e2676725a0ff74f','{"at":"2026-12-31T11:40:01.553215Z","call_id":"f66414b016270f4d-1","result":"The tool''s result was lost. A person checked, and the call failed.","seconds":0.0,"whole":null,"traceback":null,"by":"alice","attachments":[]}');
INSERT INTO "handrail_payloads" VALUES('f66414b016270f4d',12,'1030b6a4c4527650183cd5e0a06edde3','{"at":"2026-12-31T11:40:01.559355Z","call_id":"f66414b016270f4d-1","outcome":"succeeded","detail":"true","traceback":null}');
INSERT INTO "handrail_payloads" VALUES('f66414b016270f4d',13,'4642e3881eafe0ef6e8f6b60d0e49b5d','{"at":"2026-12-31T11:40:01.565575Z","call_id":"f66414b016270f4d-1","outcome":"succeeded","detail":"true","traceback":null}');
INSERT INTO "handrail_payloads" VALUES('f66414b016270f4d',14,'cae4caf96bcaee292cd61a513e28a3d0','{"at":"2026-12-31T11:40:01.861910Z","reply":{"text":"ok","calls":[],"stop":"complete","usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0},"opaque":null,"model":""},"seconds":8.289399920613505e-05}');
INSERT INTO "handrail_payloads" VALUES('f66414b016270f4d',15,'28edd960a272f91a7af568aa480f501b','{"at":"2026-12-31T11:40:01.861910Z","text":"ok"}');
INSERT INTO "handrail_payloads" VALUES('gate-1',1,'b8c1648b146c4d7cd96d0300d4fbf170','{"at":"2026-12-31T11:40:01.874302Z","run_id":"gate-1","prompt":"Submit.","agent":"gate","model":"external","instructions":"","tools":[],"principal":{"id":"bob","roles":[]},"continues":null,"parent":null,"tool_choice":"auto","output":null,"has_deps":false,"untrusted":"","origin":""}');
INSERT INTO "handrail_payloads" VALUES('gate-1',2,'3416cd2e99651ab0711a06f4523b78a3','{"at":"2026-12-31T11:40:01.879997Z","key":"k","digest":"aa0f3adaac49ef055a76ae0def4d99061313c213d618285e9dd95f5db9c8f0fe","prompt":"","untrusted":"Pasted."}');
INSERT INTO "handrail_payloads" VALUES('gate-1',3,'9fbec7a6a9a989c6593f2097240d2c08','{"at":"2026-12-31T11:40:01.879997Z","call_id":"gate-1-1","name":"refund","arguments":"{\"client\": \"B\", \"amount\": 80}","wire_id":""}');
INSERT INTO "handrail_payloads" VALUES('gate-1',4,'92a0a6939e0fd3bb786ed159bcbf5650','{"at":"2026-12-31T11:40:01.879997Z","call_id":"gate-1-1","arguments":"{\"client\": \"B\", \"amount\": 80}","fingerprint":"106ef3a32d7495ebfe31cb55040e75b4074d31398247054fdd4e80ce0dba69ef","declaration":{"effect":"irreversible","trusted":false,"outbound":false,"targets":[],"idempotent":false,"assumed":false,"delegates":false}}');
INSERT INTO "handrail_payloads" VALUES('gate-1',5,'be3d64fb4c7d74d4b51e336774ca788e','{"at":"2026-12-31T11:40:01.879997Z","call_id":"gate-1-1","reason":"refund cannot be undone","expires":"2027-01-07T11:40:01.879997Z","rule":"default","terms":{"roles":[["finance"]],"not_requester":false},"origins":[],"preview":""}');
INSERT INTO "handrail_payloads" VALUES('gate-1',6,'e888cde59ca3c60d41209a34cdb4f737','{"at":"2026-12-31T11:40:01.892431Z","call_id":"gate-1-1","by":"alice","arguments":"{\"client\": \"B\", \"amount\": 30}","notice":"[A person changed the arguments. The call became: {\"client\": \"B\", \"amount\": 30}]\n","terms":{"roles":[["finance"]],"not_requester":false}}');
INSERT INTO "handrail_payloads" VALUES('gate-1',7,'b0ed468f39825da7ae7974f86c791894','{"at":"2026-12-31T11:40:01.892431Z","call_id":"gate-1-1","by":"alice","binding":"934fecfb89e74946ad8b8dbfc6842da72cff3511f259d73601893052a2f694fb","note":"Less.","roles":["finance"],"notice":"[A person approved this call, with the note: Less.]\n"}');
INSERT INTO "handrail_payloads" VALUES('gate-1',8,'204573fe4c6d0915bb7618dc85f797f8','{"at":"2026-12-31T11:40:01.906277Z","call_id":"gate-1-1","lease":{"host":"host","pid":4660,"token":"1963552825c9536f","seconds":30.0},"rule":"","charges":[{"account":"[\"principal\", \"bob\", \"refund\", \"amount\"]","amount":"30"}]}');
INSERT INTO "handrail_payloads" VALUES('gate-1',9,'f6b1790d6b97b568fc94a23e420787bc','{"at":"2026-12-31T11:40:01.916952Z","call_id":"gate-1-1","result":"payment 2","seconds":0.0004401460009830771,"whole":null,"traceback":null,"by":null,"attachments":[]}');
INSERT INTO "handrail_payloads" VALUES('cd275e878412c7d9',4,'4b651c106e9b55a7c3d7400ab0695c55','{"at":"2026-12-31T11:40:01.946047Z","by":"alice","continues":null}');
INSERT INTO "handrail_payloads" VALUES('0b713d4545b3ed20',1,'950e9410cc8db6fa143b096ec0387b5a','{"at":"2026-12-31T11:40:01.964163Z","run_id":"0b713d4545b3ed20","prompt":"Refund Dupont.","agent":"agent","model":"anthropic:test","instructions":"","tools":[{"name":"refund","description":"Refund a client.","input_schema":{"type":"object","properties":{"client":{"type":"string"},"amount":{"type":"number"}},"required":["client","amount"],"additionalProperties":false},"output_schema":{"type":"string"}}],"principal":null,"continues":null,"parent":null,"tool_choice":"auto","output":null,"has_deps":false,"untrusted":"","origin":""}');
INSERT INTO "handrail_payloads" VALUES('0b713d4545b3ed20',2,'be987f71e52181d38feb16fd9b2dad08','{"at":"2026-12-31T11:40:06.039168Z","reply":{"text":"","calls":[{"name":"refund","arguments":"{\"client\": \"Dupont\", \"amount\": 28.8}","wire_id":"toolu_1_0"}],"stop":"complete","usage":{"input_tokens":100,"output_tokens":10,"cached_tokens":40},"opaque":{"provider":"anthropic","json":"[{\"type\": \"thinking\", \"thinking\": \"Let me think.\", \"signature\": \"bcc40eef796c68c6609569ac0cb691da619917479b6bf24c27eda3774ee3fced\"}, {\"type\": \"tool_use\", \"id\": \"toolu_1_0\", \"name\": \"refund\", \"input\": {}}]","is_stale":false},"model":""},"seconds":0.13141334800093318}');
INSERT INTO "handrail_payloads" VALUES('0b713d4545b3ed20',3,'0129968f6e52e52b66bc8f8fe93a0a6b','{"at":"2026-12-31T11:40:06.039168Z","call_id":"0b713d4545b3ed20-1","name":"refund","arguments":"{\"client\": \"Dupont\", \"amount\": 28.8}","wire_id":"toolu_1_0"}');
INSERT INTO "handrail_payloads" VALUES('0b713d4545b3ed20',4,'338d6cc54ac0b00a0d175b01f8a6cc9b','{"at":"2026-12-31T11:40:06.039168Z","call_id":"0b713d4545b3ed20-1","arguments":"{\"client\": \"Dupont\", \"amount\": 28.8}","fingerprint":"106ef3a32d7495ebfe31cb55040e75b4074d31398247054fdd4e80ce0dba69ef","declaration":{"effect":"irreversible","trusted":false,"outbound":false,"targets":[],"idempotent":false,"assumed":false,"delegates":false}}');
INSERT INTO "handrail_payloads" VALUES('0b713d4545b3ed20',5,'0692c379434d065e5220c3b1409632e1','{"at":"2026-12-31T11:40:06.039168Z","call_id":"0b713d4545b3ed20-1","reason":"refund cannot be undone","expires":"2027-01-07T11:40:06.039168Z","rule":"default","terms":{"roles":[],"not_requester":false},"origins":[],"preview":""}');
INSERT INTO "handrail_payloads" VALUES('0b713d4545b3ed20',6,'54621d380f7f6a131f7dcd65e4b4d5a1','{"at":"2026-12-31T11:40:06.050444Z","call_id":"0b713d4545b3ed20-1","by":"alice","binding":"d96c7fd71213104c3e8259532077fb37e25448ad7f098db47c3568f12f61d698","note":"","roles":[],"notice":""}');
CREATE TABLE handrail_runs (
	id TEXT NOT NULL, 
	started_at TEXT NOT NULL, 
	principal TEXT, 
	status TEXT NOT NULL, 
	has_open_calls BOOLEAN NOT NULL, 
	length INTEGER NOT NULL, 
	head TEXT NOT NULL, 
	signature TEXT, served_by TEXT, words TEXT, outcomes TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "handrail_runs" VALUES('a3a16920005b04c3','2026-12-31T11:40:01.113944+00:00','ann','done',0,27,'e97a75132097f93bcc73fd50d54e7edfb482f5388afb9f6a8f898b2875d6a206',NULL,NULL,'look at everything','
failed weather
refused nothing
succeeded scan
succeeded weather
');
INSERT INTO "handrail_runs" VALUES('664a54f09212c356','2026-12-31T11:40:01.247086+00:00','ann','cancelled',0,6,'037dbfb97fc19b1731d55e3473f6121bf8c8de3df5f1576301f7a76d2ffdec8e',NULL,NULL,'too long','
');
INSERT INTO "handrail_runs" VALUES('1e87d341e8f9d3ad','2026-12-31T11:40:01.284359+00:00',NULL,'done',0,10,'9df41872d3ef6da50be36217d47f7ed17f5c504e3adf5e28a42bd74639534643',NULL,NULL,'delegate','
succeeded clerk
');
INSERT INTO "handrail_runs" VALUES('d69e3c779522a687','2026-12-31T11:40:01.303857+00:00',NULL,'done',0,10,'da275075afbed56fd3ef05cd02d082aba425c4b58d5c36e103238eac016ae9e4',NULL,NULL,'refund a','
succeeded refund
');
INSERT INTO "handrail_runs" VALUES('2d1eaca9cf83c1ef','2026-12-31T11:40:01.367977+00:00',NULL,'done',0,8,'cd267da788717572dff3fc632e7dc657c0565e6576c9fcaab50ed3a3f702f249',NULL,NULL,'count','
succeeded final_answer
');
INSERT INTO "handrail_runs" VALUES('f66414b016270f4d','2026-12-31T11:40:01.405774+00:00',NULL,'done',0,15,'f5b112f046e78f9a5169302405abe39487489f9f4e96e262f19b5e69596c7e42',NULL,NULL,'be slow','
failed slow
succeeded slow
');
INSERT INTO "handrail_runs" VALUES('gate-1','2026-12-31T11:40:01.874302+00:00','bob','running',0,9,'47e5e2e0a182a92b5d861266f2e31f59f7993a8f3bf1d30358bf44ab0dda110a',NULL,NULL,'submit','
succeeded refund
');
INSERT INTO "handrail_runs" VALUES('cd275e878412c7d9','2026-12-31T11:40:01.922374+00:00',NULL,'erased',0,4,'d80490ac29978ef373cfb4c8ce3ebaebd60b718d9e4c22951e8e28bf8a96d2ed',NULL,NULL,NULL,NULL);
INSERT INTO "handrail_runs" VALUES('0b713d4545b3ed20','2026-12-31T11:40:01.964163+00:00',NULL,'running',1,6,'f5dc1f4398a628a892b54fa10f237146cc7568c7ef613da9568cafa5278d261f',NULL,NULL,'refund dupont','
ready refund
');
CREATE TABLE handrail_spending (
	run_id TEXT NOT NULL, 
	call_id TEXT NOT NULL, 
	account TEXT NOT NULL, 
	at TEXT NOT NULL, 
	amount TEXT NOT NULL, 
	PRIMARY KEY (run_id, call_id, account)
);
INSERT INTO "handrail_spending" VALUES('gate-1','gate-1-1','["principal", "bob", "refund", "amount"]','2026-12-31T11:40:01.906277+00:00','30');
CREATE TABLE handrail_tokens (
	digest TEXT NOT NULL, 
	name TEXT NOT NULL, 
	roles TEXT NOT NULL, 
	since TEXT NOT NULL, 
	expires TEXT, 
	signature TEXT, 
	PRIMARY KEY (digest)
);
INSERT INTO "handrail_tokens" VALUES('870264d5505cc3bbf4f792084d2205223e70e0702d90f7f02880f39f77888326','fay','["approve"]','2027-01-01T00:10:01.417636+00:00',NULL,NULL);
CREATE INDEX ix_handrail_runs_started_at ON handrail_runs (started_at);
CREATE INDEX ix_handrail_runs_has_open_calls ON handrail_runs (has_open_calls);
CREATE INDEX ix_handrail_spending_account ON handrail_spending (account, at);
CREATE INDEX ix_handrail_calls_run_id ON handrail_calls (run_id);
CREATE INDEX ix_handrail_calls_status ON handrail_calls (status);
CREATE INDEX ix_handrail_calls_usage ON handrail_calls (agent, tool, at, status, microseconds);
CREATE INDEX ix_handrail_runs_own ON handrail_runs (principal, started_at);
CREATE INDEX ix_handrail_runs_served ON handrail_runs (served_by, status);
COMMIT;
