-- A survey database as the first release wrote it, with simulated respondents and keys that guard nothing.
-- The files beside it hold that release's export, and what the respondents' browsers held. Never regenerate them.
BEGIN TRANSACTION;
CREATE TABLE survey_answers (
	respondent INTEGER NOT NULL, 
	task INTEGER NOT NULL, 
	chosen INTEGER NOT NULL, 
	declined BOOLEAN, 
	seconds DOUBLE NOT NULL, 
	shown JSON NOT NULL, 
	PRIMARY KEY (respondent, task), 
	FOREIGN KEY(respondent) REFERENCES survey_respondents (number) ON DELETE CASCADE
);
INSERT INTO "survey_answers" VALUES(1,1,1,NULL,0.033,'{"values":[[50.0,12.0,1.0],[78.0,10.0,2.0],[78.0,8.0,1.0],[null,null,null]],"order":[2,1,0,3],"chosen_by":"fixed","step":1,"expected":null}');
INSERT INTO "survey_answers" VALUES(1,2,2,NULL,0.048,'{"values":[[78.0,8.0,1.0],[50.0,12.0,1.0],[50.0,8.0,0.0],[null,null,null]],"order":[1,0,2,3],"chosen_by":"fixed","step":2,"expected":null}');
INSERT INTO "survey_answers" VALUES(1,3,3,NULL,0.025,'{"values":[[78.0,10.0,2.0],[62.0,12.0,2.0],[62.0,10.0,0.0],[null,null,null]],"order":[0,1,2,3],"chosen_by":"holdout","step":null,"expected":null}');
INSERT INTO "survey_answers" VALUES(1,4,2,NULL,0.028,'{"values":[[78.0,8.0,2.0],[62.0,10.0,1.0],[50.0,12.0,0.0],[null,null,null]],"order":[2,0,1,3],"chosen_by":"attention","step":null,"expected":2}');
INSERT INTO "survey_answers" VALUES(1,5,2,NULL,0.018,'{"values":[[62.0,12.0,1.0],[62.0,10.0,0.0],[78.0,10.0,2.0],[null,null,null]],"order":[1,2,0,3],"chosen_by":"fixed","step":3,"expected":null}');
INSERT INTO "survey_answers" VALUES(1,6,0,NULL,0.029,'{"values":[[62.0,10.0,1.0],[50.0,8.0,0.0],[78.0,8.0,1.0],[null,null,null]],"order":[2,1,0,3],"chosen_by":"fixed","step":4,"expected":null}');
INSERT INTO "survey_answers" VALUES(1,7,3,NULL,0.032,'{"values":[[50.0,12.0,1.0],[78.0,10.0,2.0],[78.0,8.0,1.0],[null,null,null]],"order":[0,2,1,3],"chosen_by":"repeat","step":null,"expected":1}');
INSERT INTO "survey_answers" VALUES(2,1,2,NULL,0.025,'{"values":[[125.0,10.0,1.0],[80.0,10.0,0.0],[80.0,12.0,1.0],[null,null,null]],"order":[1,2,0,3],"chosen_by":"fixed","step":1,"expected":null}');
INSERT INTO "survey_answers" VALUES(2,2,1,NULL,0.021,'{"values":[[80.0,12.0,2.0],[100.0,10.0,2.0],[100.0,8.0,1.0],[null,null,null]],"order":[2,1,0,3],"chosen_by":"fixed","step":2,"expected":null}');
INSERT INTO "survey_answers" VALUES(3,1,2,NULL,0.027,'{"values":[[80.0,12.0,1.0],[125.0,10.0,2.0],[125.0,8.0,1.0],[null,null,null]],"order":[0,1,2,3],"chosen_by":"fixed","step":1,"expected":null}');
CREATE TABLE survey_fieldwork (
	edition INTEGER NOT NULL, 
	paused BOOLEAN NOT NULL, 
	signing_key TEXT NOT NULL, 
	secret TEXT NOT NULL, 
	seed BIGINT NOT NULL, 
	fit_started DOUBLE, 
	estimates JSON, 
	study JSON NOT NULL, 
	design JSON, 
	PRIMARY KEY (edition)
);
INSERT INTO "survey_fieldwork" VALUES(1,1,'QDyc46h9rqQKde_G8_qsq-AJBpJgWPqgYiZjI8xJ2eQ','4I5yUpzUMKsaqkKN2qqjy54pGXd9xYX7',0,NULL,NULL,'{"title":"Choosing a night train","attributes":{"price":{"levels":[0.8,1.0,1.25],"better":"lower","pivot":{"on":"fare","typical":80.0},"label":"Fare","unit":"€{}","help":"For one adult, one way."},"hours":{"levels":[8.0,10.0,12.0],"better":"lower","label":"Journey time","unit":"hours"},"seat":{"levels":["basic","wide","sleeper"],"better":"higher","label":"Where you sleep","help":"A sleeper is a bed in a cabin for four.","labels":{"basic":"Standard seat","wide":"Reclining seat","sleeper":"Sleeper cabin"}}},"alternatives":{"none":{"label":"I would not travel","opt_out":true}},"covariates":{"purpose":{"levels":["work","leisure"]}},"design":{"alternatives":3,"tasks":4,"blocks":2,"holdout_tasks":1},"survey":{"practice":true,"repeated_tasks":1,"attention_tasks":1,"questions":{"age":{"text":"How old are you?","unit":"years","minimum":0.0,"maximum":120.0,"accept_range":[18.0,120.0]},"fare":{"text":"What did your last long train trip cost?","unit":"€{}"},"purpose":{"text":"What was that trip for?","labels":{"work":"Work","leisure":"Leisure"},"quotas":{"leisure":1}},"modes":{"text":"How else do you travel?","kind":"choices","options":["car","coach","plane"],"required":false},"remarks":{"text":"Is there anything that you would like to tell us?","kind":"text","required":false,"when":"after"}}}}','{"values":[[[100.0,10.0,2.0],[80.0,12.0,2.0],[80.0,10.0,0.0],[null,null,null]],[[64.0,12.0,1.0],[100.0,10.0,2.0],[100.0,8.0,1.0],[null,null,null]],[[100.0,8.0,1.0],[64.0,12.0,1.0],[64.0,8.0,0.0],[null,null,null]],[[80.0,12.0,1.0],[80.0,10.0,0.0],[100.0,10.0,2.0],[null,null,null]],[[80.0,10.0,1.0],[64.0,8.0,0.0],[100.0,8.0,1.0],[null,null,null]],[[100.0,10.0,1.0],[64.0,10.0,0.0],[64.0,12.0,1.0],[null,null,null]],[[64.0,12.0,2.0],[80.0,10.0,2.0],[80.0,8.0,1.0],[null,null,null]],[[64.0,12.0,1.0],[80.0,8.0,0.0],[100.0,10.0,2.0],[null,null,null]],[[64.0,12.0,0.0],[80.0,12.0,2.0],[80.0,8.0,0.0],[null,null,null]]],"version":[0,1,1,1,1,2,2,2,2],"task":[9,1,2,3,4,5,6,7,8],"chosen_by":["holdout","fixed","fixed","fixed","fixed","fixed","fixed","fixed","fixed"]}');
CREATE TABLE survey_format (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT survey_format_pkc PRIMARY KEY (version_num)
);
INSERT INTO "survey_format" VALUES('1');
CREATE TABLE survey_priors (
	version INTEGER NOT NULL, 
	population JSON NOT NULL, 
	PRIMARY KEY (version)
);
CREATE TABLE survey_respondents (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	"key" TEXT NOT NULL, 
	panel_id TEXT, 
	preview BOOLEAN NOT NULL, 
	page INTEGER NOT NULL, 
	outcome TEXT, 
	version INTEGER, 
	prior_version INTEGER NOT NULL, 
	started DOUBLE NOT NULL, 
	page_since DOUBLE NOT NULL, 
	pace DOUBLE, 
	straight_liner BOOLEAN NOT NULL, 
	failed_attention INTEGER NOT NULL, 
	changed_repeats INTEGER NOT NULL, 
	receipt TEXT NOT NULL, 
	link JSON NOT NULL, 
	background JSON NOT NULL, 
	shown JSON, 
	UNIQUE ("key"), 
	UNIQUE (panel_id)
);
INSERT INTO "survey_respondents" VALUES(1,'QbOiTikvVtCGeoSp','simulated-1',0,13,'complete',0,0,1.79890201468869352337e+09,1.79890201521195745469e+09,0.029,0,0,1,'HuXPMwUgR924ps5m7YHPey-r','{"SESSION_ID":"s1"}','{"age":30.0,"purpose":"work","fare":62.5,"modes":["car"],"remarks":"Très bien"}',NULL);
INSERT INTO "survey_respondents" VALUES(2,'tLGilbxLudPX1Tm4','simulated-2',0,7,NULL,1,0,1.79890201524832272529e+09,1.79890201540231227869e+09,0.023,0,0,0,'95ioh_Q2DIdPI68y9wRFvD8m','{}','{"age":30.0,"purpose":"leisure","fare":100.0,"modes":[]}','{"values":[[125.0,10.0,2.0],[100.0,12.0,2.0],[100.0,10.0,0.0],[null,null,null]],"order":[1,2,0,3],"chosen_by":"holdout","step":null,"expected":null}');
INSERT INTO "survey_respondents" VALUES(3,'-vpy5fkx-_O-o13f',NULL,0,6,NULL,0,0,1.79890201541345334055e+09,1.79890201559656286245e+09,0.027,0,0,0,'tcyB5LKHk_BQ7lARYJzKCbMg','{}','{"age":30.0,"purpose":"work","fare":100.0,"modes":[]}','{"values":[[125.0,8.0,1.0],[80.0,12.0,1.0],[80.0,8.0,0.0],[null,null,null]],"order":[0,2,1,3],"chosen_by":"fixed","step":2,"expected":null}');
INSERT INTO "survey_respondents" VALUES(4,'R6vEn1gmuww-WCVU','simulated-4',0,2,'over_quota',NULL,0,1.79890201562509870528e+09,1798902015.68086,NULL,0,0,0,'2bV59AErTbrJUPFu-hnSwJM_','{}','{"age":30.0,"purpose":"leisure"}',NULL);
INSERT INTO "survey_respondents" VALUES(5,'rOI1uPGsDlHI6Kg8',NULL,0,1,'no_consent',NULL,0,1.79890201572570896152e+09,1.79890201573962163926e+09,NULL,0,0,0,'NoLbgSK_k9_kz6G7n2TPFsBd','{}','{}',NULL);
INSERT INTO "survey_respondents" VALUES(6,'43c4LERejpuxv-2J','simulated-6',0,0,NULL,NULL,0,1.7989020157708649635e+09,1.7989020157708649635e+09,NULL,0,0,0,'','{}','{}',NULL);
INSERT INTO "survey_respondents" VALUES(7,'5oIrybhfOvrNCjmd',NULL,0,0,NULL,NULL,0,1.79890201579495930669e+09,1.79890201579495930669e+09,NULL,0,0,0,'','{}','{}',NULL);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('survey_respondents',7);
COMMIT;
