-- A survey database of format 1, with simulated respondents and keys that guard nothing.
-- Every later release must open it, so never regenerate it.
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
INSERT INTO "survey_answers" VALUES(1,1,1,NULL,0.041,'{"values":[[80.0,12.0,1.0],[125.0,10.0,2.0],[125.0,8.0,1.0],[null,null,null]],"order":[2,1,0,3],"chosen_by":"fixed","step":1,"expected":null}');
INSERT INTO "survey_answers" VALUES(1,2,2,NULL,0.049,'{"values":[[125.0,8.0,1.0],[80.0,12.0,1.0],[80.0,8.0,0.0],[null,null,null]],"order":[1,0,2,3],"chosen_by":"fixed","step":2,"expected":null}');
INSERT INTO "survey_answers" VALUES(1,3,3,NULL,0.036,'{"values":[[125.0,10.0,2.0],[100.0,12.0,2.0],[100.0,10.0,0.0],[null,null,null]],"order":[0,1,2,3],"chosen_by":"holdout","step":null,"expected":null}');
INSERT INTO "survey_answers" VALUES(1,4,2,NULL,0.042,'{"values":[[125.0,8.0,2.0],[100.0,10.0,1.0],[80.0,12.0,0.0],[null,null,null]],"order":[2,0,1,3],"chosen_by":"attention","step":null,"expected":2}');
INSERT INTO "survey_answers" VALUES(1,5,2,NULL,0.044,'{"values":[[100.0,12.0,1.0],[100.0,10.0,0.0],[125.0,10.0,2.0],[null,null,null]],"order":[1,2,0,3],"chosen_by":"fixed","step":3,"expected":null}');
INSERT INTO "survey_answers" VALUES(1,6,0,NULL,0.041,'{"values":[[100.0,10.0,1.0],[80.0,8.0,0.0],[125.0,8.0,1.0],[null,null,null]],"order":[2,1,0,3],"chosen_by":"fixed","step":4,"expected":null}');
INSERT INTO "survey_answers" VALUES(1,7,3,NULL,0.044,'{"values":[[80.0,12.0,1.0],[125.0,10.0,2.0],[125.0,8.0,1.0],[null,null,null]],"order":[0,2,1,3],"chosen_by":"repeat","step":null,"expected":1}');
INSERT INTO "survey_answers" VALUES(2,1,1,NULL,0.048,'{"values":[[125.0,10.0,1.0],[80.0,10.0,0.0],[80.0,12.0,1.0],[null,null,null]],"order":[1,2,0,3],"chosen_by":"fixed","step":1,"expected":null}');
INSERT INTO "survey_answers" VALUES(2,2,2,NULL,0.043,'{"values":[[80.0,12.0,2.0],[100.0,10.0,2.0],[100.0,8.0,1.0],[null,null,null]],"order":[2,1,0,3],"chosen_by":"fixed","step":2,"expected":null}');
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
INSERT INTO "survey_fieldwork" VALUES(1,0,'2-GG5PK3MRAPan1sHWncOR39nqNke52u1kvDQ9NvZ5c','ck41k8ZAi53oF3xFQJq-_yjcwdCMNhvJ',0,NULL,NULL,'{"title":"Choosing a night train","attributes":{"price":{"levels":[0.8,1.0,1.25],"better":"lower","pivot":{"on":"fare","typical":80.0},"label":"Fare","unit":"€{}","help":"For one adult, one way."},"hours":{"levels":[8.0,10.0,12.0],"better":"lower","label":"Journey time","unit":"hours"},"seat":{"levels":["basic","wide","sleeper"],"better":"higher","label":"Where you sleep","help":"A sleeper is a bed in a cabin for four.","labels":{"basic":"Standard seat","wide":"Reclining seat","sleeper":"Sleeper cabin"}}},"alternatives":{"none":{"label":"I would not travel","opt_out":true}},"covariates":{"purpose":{"levels":["work","leisure"]}},"design":{"alternatives":3,"tasks":4,"blocks":2,"holdout_tasks":1},"survey":{"practice":true,"repeated_tasks":1,"attention_tasks":1,"questions":{"age":{"text":"How old are you?","unit":"years","minimum":0.0,"maximum":120.0,"accept_range":[18.0,120.0]},"fare":{"text":"What did your last long train trip cost?","unit":"€{}"},"purpose":{"text":"What was that trip for?","labels":{"work":"Work","leisure":"Leisure"}},"modes":{"text":"How else do you travel?","kind":"choices","options":["car","coach","plane"],"required":false},"remarks":{"text":"Is there anything that you would like to tell us?","kind":"text","required":false,"when":"after"}}}}','{"values":[[[100.0,10.0,2.0],[80.0,12.0,2.0],[80.0,10.0,0.0],[null,null,null]],[[64.0,12.0,1.0],[100.0,10.0,2.0],[100.0,8.0,1.0],[null,null,null]],[[100.0,8.0,1.0],[64.0,12.0,1.0],[64.0,8.0,0.0],[null,null,null]],[[80.0,12.0,1.0],[80.0,10.0,0.0],[100.0,10.0,2.0],[null,null,null]],[[80.0,10.0,1.0],[64.0,8.0,0.0],[100.0,8.0,1.0],[null,null,null]],[[100.0,10.0,1.0],[64.0,10.0,0.0],[64.0,12.0,1.0],[null,null,null]],[[64.0,12.0,2.0],[80.0,10.0,2.0],[80.0,8.0,1.0],[null,null,null]],[[64.0,12.0,1.0],[80.0,8.0,0.0],[100.0,10.0,2.0],[null,null,null]],[[64.0,12.0,0.0],[80.0,12.0,2.0],[80.0,8.0,0.0],[null,null,null]]],"version":[0,1,1,1,1,2,2,2,2],"task":[9,1,2,3,4,5,6,7,8],"chosen_by":["holdout","fixed","fixed","fixed","fixed","fixed","fixed","fixed","fixed"]}');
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
INSERT INTO "survey_respondents" VALUES(1,'1d8-r0TcPL72sQyH','simulated-1',0,13,'complete',0,0,1.79886551823683714865e+09,1.79886551891240096092e+09,0.042,0,0,1,'pyMMkjs4CSc60FQUx5vbvNub','{"SESSION_ID":"s1"}','{"age":30.0,"fare":100.0,"purpose":"work","modes":["car"],"remarks":"Très bien"}',NULL);
INSERT INTO "survey_respondents" VALUES(2,'QFXhXyQ8OlMZRG3M','simulated-2',0,7,NULL,1,0,1.79886551895050144193e+09,1.79886551938358449937e+09,0.0455,0,0,0,'crmQIIReeROIcmU6ytlG2x4h','{}','{"age":30.0,"fare":100.0,"purpose":"leisure","modes":[]}','{"values":[[125.0,10.0,2.0],[100.0,12.0,2.0],[100.0,10.0,0.0],[null,null,null]],"order":[1,2,0,3],"chosen_by":"holdout","step":null,"expected":null}');
INSERT INTO "survey_respondents" VALUES(3,'dOZ3GTT5otMfe_lP','simulated-3',0,2,'screened_out',NULL,0,1.79886551944949817658e+09,1.79886551955236744879e+09,NULL,0,0,0,'1HgtvsyZWLgiXYiZSJnpl8Al','{}','{"age":16.0}',NULL);
INSERT INTO "survey_respondents" VALUES(4,'Yv7DX7CbevwiUvtO',NULL,0,1,'no_consent',NULL,0,1.79886551958497834208e+09,1.7988655196075139046e+09,NULL,0,0,0,'FmE8Hui0uDnStjayoSfJWDm6','{}','{}',NULL);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('survey_respondents',4);
COMMIT;
