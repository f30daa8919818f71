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
INSERT INTO "survey_answers" VALUES(1,1,1,NULL,0.012,'{"values":[[80.0,12.0,1.0],[125.0,10.0,2.0],[125.0,8.0,1.0],[null,null,null]],"order":[2,1,0,3],"chosen_by":"fixed","step":1,"expected":null}');
INSERT INTO "survey_answers" VALUES(1,2,2,NULL,0.031,'{"values":[[125.0,8.0,1.0],[80.0,12.0,1.0],[80.0,8.0,0.0],[null,null,null]],"order":[1,0,2,3],"chosen_by":"fixed","step":2,"expected":null}');
INSERT INTO "survey_answers" VALUES(1,3,3,NULL,0.015,'{"values":[[125.0,10.0,2.0],[100.0,12.0,2.0],[100.0,10.0,0.0],[null,null,null]],"order":[0,1,2,3],"chosen_by":"holdout","step":null,"expected":null}');
INSERT INTO "survey_answers" VALUES(1,4,2,NULL,0.015,'{"values":[[100.0,10.0,2.0],[100.0,8.0,1.0],[80.0,12.0,1.0],[null,null,null]],"order":[2,0,1,3],"chosen_by":"attention","step":null,"expected":2}');
INSERT INTO "survey_answers" VALUES(1,5,2,NULL,0.013,'{"values":[[100.0,12.0,1.0],[100.0,10.0,0.0],[125.0,10.0,2.0],[null,null,null]],"order":[1,2,0,3],"chosen_by":"fixed","step":3,"expected":null}');
INSERT INTO "survey_answers" VALUES(1,6,0,NULL,0.011,'{"values":[[100.0,10.0,1.0],[80.0,8.0,0.0],[125.0,8.0,1.0],[null,null,null]],"order":[2,1,0,3],"chosen_by":"fixed","step":4,"expected":null}');
INSERT INTO "survey_answers" VALUES(1,7,3,NULL,0.017,'{"values":[[80.0,12.0,1.0],[125.0,10.0,2.0],[125.0,8.0,1.0],[null,null,null]],"order":[0,2,1,3],"chosen_by":"repeat","step":null,"expected":1}');
INSERT INTO "survey_answers" VALUES(2,1,1,NULL,0.017,'{"values":[[125.0,10.0,1.0],[80.0,10.0,0.0],[80.0,12.0,1.0],[null,null,null]],"order":[1,2,0,3],"chosen_by":"fixed","step":1,"expected":null}');
INSERT INTO "survey_answers" VALUES(2,2,2,NULL,0.009,'{"values":[[80.0,12.0,2.0],[100.0,10.0,2.0],[100.0,8.0,1.0],[null,null,null]],"order":[2,1,0,3],"chosen_by":"fixed","step":2,"expected":null}');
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
INSERT INTO "survey_fieldwork" VALUES(1,0,'E6S11bJnZ7SCTzrm5clJSm6vTugp_TmPCrq6Zppof-w','gJE2rrLhjoa4dVn4OplriZNnOm6YE4vI',0,NULL,NULL,'{"title":"Choosing a night train","attributes":{"price":{"levels":[0.8,1.0,1.25],"better":"lower","pivot":{"on":"fare","typical":80.0},"label":"Fare","unit":"€{}","help":"For one adult, one way."},"hours":{"levels":[8.0,10.0,12.0],"better":"lower","label":"Journey time","unit":"hours"},"seat":{"levels":["basic","wide","sleeper"],"better":"higher","label":"Where you sleep","help":"A sleeper is a bed in a cabin for four.","labels":{"basic":"Standard seat","wide":"Reclining seat","sleeper":"Sleeper cabin"}}},"alternatives":{"none":{"label":"I would not travel","opt_out":true}},"covariates":{"purpose":{"levels":["work","leisure"]}},"design":{"alternatives":3,"tasks":4,"blocks":2,"holdout_tasks":1},"survey":{"practice":true,"repeated_tasks":1,"attention_tasks":1,"questions":{"age":{"text":"How old are you?","unit":"years","minimum":0.0,"maximum":120.0,"accept_range":[18.0,120.0]},"fare":{"text":"What did your last long train trip cost?","unit":"€{}"},"purpose":{"text":"What was that trip for?","labels":{"work":"Work","leisure":"Leisure"}},"modes":{"text":"How else do you travel?","kind":"choices","options":["car","coach","plane"],"required":false},"remarks":{"text":"Is there anything that you would like to tell us?","kind":"text","required":false,"when":"after"}}}}','{"values":[[[100.0,10.0,2.0],[80.0,12.0,2.0],[80.0,10.0,0.0],[null,null,null]],[[64.0,12.0,1.0],[100.0,10.0,2.0],[100.0,8.0,1.0],[null,null,null]],[[100.0,8.0,1.0],[64.0,12.0,1.0],[64.0,8.0,0.0],[null,null,null]],[[80.0,12.0,1.0],[80.0,10.0,0.0],[100.0,10.0,2.0],[null,null,null]],[[80.0,10.0,1.0],[64.0,8.0,0.0],[100.0,8.0,1.0],[null,null,null]],[[100.0,10.0,1.0],[64.0,10.0,0.0],[64.0,12.0,1.0],[null,null,null]],[[64.0,12.0,2.0],[80.0,10.0,2.0],[80.0,8.0,1.0],[null,null,null]],[[64.0,12.0,1.0],[80.0,8.0,0.0],[100.0,10.0,2.0],[null,null,null]],[[64.0,12.0,0.0],[80.0,12.0,2.0],[80.0,8.0,0.0],[null,null,null]]],"version":[0,1,1,1,1,2,2,2,2],"task":[9,1,2,3,4,5,6,7,8],"chosen_by":["holdout","fixed","fixed","fixed","fixed","fixed","fixed","fixed","fixed"]}');
CREATE TABLE survey_format (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT survey_format_pkc PRIMARY KEY (version_num)
);
INSERT INTO "survey_format" VALUES('1');
CREATE TABLE survey_respondents (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	"key" TEXT NOT NULL, 
	panel_id TEXT, 
	preview BOOLEAN NOT NULL, 
	page INTEGER NOT NULL, 
	outcome TEXT, 
	version INTEGER, 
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
INSERT INTO "survey_respondents" VALUES(1,'YgdDfP7ygS1dJ8tF','simulated-1',0,13,'complete',0,1.79886372383644509318e+09,1.79886372406817769999e+09,0.015,0,0,1,'tyBhyH8Dl3JcbNbJCa1GjPCS','{"SESSION_ID":"s1"}','{"age":30.0,"fare":100.0,"purpose":"work","modes":["car"],"remarks":"Très bien"}',NULL);
INSERT INTO "survey_respondents" VALUES(2,'kn3-CrC1sbFRl8Ys','simulated-2',0,7,NULL,1,1.79886372408315443989e+09,1.79886372416445159913e+09,1.30000000000000011379e-02,0,0,0,'iqKw8E3sJOWjvM1T-AmDAsj0','{}','{"age":30.0,"fare":100.0,"purpose":"leisure","modes":[]}','{"values":[[125.0,10.0,2.0],[100.0,12.0,2.0],[100.0,10.0,0.0],[null,null,null]],"order":[1,2,0,3],"chosen_by":"holdout","step":null,"expected":null}');
INSERT INTO "survey_respondents" VALUES(3,'O7AN0dUyOkz-dUz_','simulated-3',0,2,'screened_out',NULL,1.79886372417906641955e+09,1.79886372419820213318e+09,NULL,0,0,0,'6FaCbFo5F-nINmbK_fU5tTG_','{}','{"age":16.0}',NULL);
INSERT INTO "survey_respondents" VALUES(4,'Agh_jOI8OxgymBti',NULL,0,1,'no_consent',NULL,1.79886372421033215521e+09,1.79886372422163486484e+09,NULL,0,0,0,'ou6MknsiQRM_T7hyBRsOgTOW','{}','{}',NULL);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('survey_respondents',4);
COMMIT;
