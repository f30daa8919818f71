-- A survey database as the first release wrote it, with simulated respondents and keys that guard nothing.
-- The files beside it hold that release's export, and what the respondents' browsers held. Never regenerate them.
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.survey_answers (
    respondent integer NOT NULL,
    task integer NOT NULL,
    chosen integer NOT NULL,
    declined boolean,
    seconds double precision NOT NULL,
    shown json NOT NULL
);
CREATE TABLE public.survey_fieldwork (
    edition integer NOT NULL,
    paused boolean NOT NULL,
    signing_key text NOT NULL,
    secret text NOT NULL,
    seed bigint NOT NULL,
    fit_started double precision,
    estimates json,
    study json NOT NULL,
    design json
);
CREATE TABLE public.survey_format (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.survey_priors (
    version integer NOT NULL,
    population json NOT NULL
);
CREATE TABLE public.survey_respondents (
    number integer NOT NULL,
    key text NOT NULL,
    panel_id text,
    preview boolean NOT NULL,
    page integer NOT NULL,
    outcome text,
    version integer,
    prior_version integer NOT NULL,
    started double precision NOT NULL,
    page_since double precision NOT NULL,
    pace double precision,
    straight_liner boolean NOT NULL,
    failed_attention integer NOT NULL,
    changed_repeats integer NOT NULL,
    receipt text NOT NULL,
    link json NOT NULL,
    background json NOT NULL,
    shown json
);
CREATE SEQUENCE public.survey_respondents_number_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.survey_respondents_number_seq OWNED BY public.survey_respondents.number;
ALTER TABLE ONLY public.survey_respondents ALTER COLUMN number SET DEFAULT nextval('public.survey_respondents_number_seq'::regclass);
INSERT INTO public.survey_answers VALUES (1, 1, 1, NULL, 0.041, '{"values":[[50.0,12.0,1.0],[78.0,10.0,2.0],[78.0,8.0,1.0],[null,null,null]],"order":[2,1,0,3],"chosen_by":"fixed","step":1,"expected":null}');
INSERT INTO public.survey_answers VALUES (1, 2, 2, NULL, 0.044, '{"values":[[78.0,8.0,1.0],[50.0,12.0,1.0],[50.0,8.0,0.0],[null,null,null]],"order":[1,0,2,3],"chosen_by":"fixed","step":2,"expected":null}');
INSERT INTO public.survey_answers VALUES (1, 3, 3, NULL, 0.04, '{"values":[[78.0,10.0,2.0],[62.0,12.0,2.0],[62.0,10.0,0.0],[null,null,null]],"order":[0,1,2,3],"chosen_by":"holdout","step":null,"expected":null}');
INSERT INTO public.survey_answers VALUES (1, 4, 2, NULL, 0.047, '{"values":[[78.0,8.0,2.0],[62.0,10.0,1.0],[50.0,12.0,0.0],[null,null,null]],"order":[2,0,1,3],"chosen_by":"attention","step":null,"expected":2}');
INSERT INTO public.survey_answers VALUES (1, 5, 2, NULL, 0.059, '{"values":[[62.0,12.0,1.0],[62.0,10.0,0.0],[78.0,10.0,2.0],[null,null,null]],"order":[1,2,0,3],"chosen_by":"fixed","step":3,"expected":null}');
INSERT INTO public.survey_answers VALUES (1, 6, 0, NULL, 0.037, '{"values":[[62.0,10.0,1.0],[50.0,8.0,0.0],[78.0,8.0,1.0],[null,null,null]],"order":[2,1,0,3],"chosen_by":"fixed","step":4,"expected":null}');
INSERT INTO public.survey_answers VALUES (1, 7, 3, NULL, 0.049, '{"values":[[50.0,12.0,1.0],[78.0,10.0,2.0],[78.0,8.0,1.0],[null,null,null]],"order":[0,2,1,3],"chosen_by":"repeat","step":null,"expected":1}');
INSERT INTO public.survey_answers VALUES (2, 1, 2, NULL, 0.034, '{"values":[[125.0,10.0,1.0],[80.0,10.0,0.0],[80.0,12.0,1.0],[null,null,null]],"order":[1,2,0,3],"chosen_by":"fixed","step":1,"expected":null}');
INSERT INTO public.survey_answers VALUES (2, 2, 1, NULL, 0.042, '{"values":[[80.0,12.0,2.0],[100.0,10.0,2.0],[100.0,8.0,1.0],[null,null,null]],"order":[2,1,0,3],"chosen_by":"fixed","step":2,"expected":null}');
INSERT INTO public.survey_answers VALUES (3, 1, 2, NULL, 0.03, '{"values":[[80.0,12.0,1.0],[125.0,10.0,2.0],[125.0,8.0,1.0],[null,null,null]],"order":[0,1,2,3],"chosen_by":"fixed","step":1,"expected":null}');
INSERT INTO public.survey_fieldwork VALUES (1, true, 'pGEmx2eccgkIF-EzBrLKRuhmj_WyrZEwHm7bGGhH8zQ', 'c4hAhRVUzG5B902Viw5QDMOO6V5KQs0b', 0, NULL, NULL, '{"title":"Choosing a night train","attributes":{"price":{"levels":[0.8,1.0,1.25],"better":"lower","pivot":{"on":"fare","typical":80.0},"label":"Fare","unit":"€{}","help":"For one adult, one way."},"hours":{"levels":[8.0,10.0,12.0],"better":"lower","label":"Journey time","unit":"hours"},"seat":{"levels":["basic","wide","sleeper"],"better":"higher","label":"Where you sleep","help":"A sleeper is a bed in a cabin for four.","labels":{"basic":"Standard seat","wide":"Reclining seat","sleeper":"Sleeper cabin"}}},"alternatives":{"none":{"label":"I would not travel","opt_out":true}},"covariates":{"purpose":{"levels":["work","leisure"]}},"design":{"alternatives":3,"tasks":4,"blocks":2,"holdout_tasks":1},"survey":{"practice":true,"repeated_tasks":1,"attention_tasks":1,"questions":{"age":{"text":"How old are you?","unit":"years","minimum":0.0,"maximum":120.0,"accept_range":[18.0,120.0]},"fare":{"text":"What did your last long train trip cost?","unit":"€{}"},"purpose":{"text":"What was that trip for?","labels":{"work":"Work","leisure":"Leisure"},"quotas":{"leisure":1}},"modes":{"text":"How else do you travel?","kind":"choices","options":["car","coach","plane"],"required":false},"remarks":{"text":"Is there anything that you would like to tell us?","kind":"text","required":false,"when":"after"}}}}', '{"values":[[[100.0,10.0,2.0],[80.0,12.0,2.0],[80.0,10.0,0.0],[null,null,null]],[[64.0,12.0,1.0],[100.0,10.0,2.0],[100.0,8.0,1.0],[null,null,null]],[[100.0,8.0,1.0],[64.0,12.0,1.0],[64.0,8.0,0.0],[null,null,null]],[[80.0,12.0,1.0],[80.0,10.0,0.0],[100.0,10.0,2.0],[null,null,null]],[[80.0,10.0,1.0],[64.0,8.0,0.0],[100.0,8.0,1.0],[null,null,null]],[[100.0,10.0,1.0],[64.0,10.0,0.0],[64.0,12.0,1.0],[null,null,null]],[[64.0,12.0,2.0],[80.0,10.0,2.0],[80.0,8.0,1.0],[null,null,null]],[[64.0,12.0,1.0],[80.0,8.0,0.0],[100.0,10.0,2.0],[null,null,null]],[[64.0,12.0,0.0],[80.0,12.0,2.0],[80.0,8.0,0.0],[null,null,null]]],"version":[0,1,1,1,1,2,2,2,2],"task":[9,1,2,3,4,5,6,7,8],"chosen_by":["holdout","fixed","fixed","fixed","fixed","fixed","fixed","fixed","fixed"]}');
INSERT INTO public.survey_format VALUES ('1');
INSERT INTO public.survey_respondents VALUES (3, 'e_HPlzrCARex1NYs', NULL, false, 6, NULL, 0, 0, 1798902019.8888643, 1798902020.1039417, 0.03, false, 0, 0, 'qzQIxYvKFf1jaRsvPwXbKXKU', '{}', '{"age":30.0,"purpose":"work","fare":100.0,"modes":[]}', '{"values":[[125.0,8.0,1.0],[80.0,12.0,1.0],[80.0,8.0,0.0],[null,null,null]],"order":[0,2,1,3],"chosen_by":"fixed","step":2,"expected":null}');
INSERT INTO public.survey_respondents VALUES (4, 'LBWDqdZw6B5MMPXF', 'simulated-4', false, 2, 'over_quota', NULL, 0, 1798902020.1476977, 1798902020.2125087, NULL, false, 0, 0, '4JLt-6IN3VF4d133g1xHb-I2', '{}', '{"age":30.0,"purpose":"leisure"}', NULL);
INSERT INTO public.survey_respondents VALUES (5, 'cRQ85ZAaAcyRPQmN', NULL, false, 1, 'no_consent', NULL, 0, 1798902020.2632809, 1798902020.287696, NULL, false, 0, 0, '1GfNDADiz0PpDojhZswKtZIZ', '{}', '{}', NULL);
INSERT INTO public.survey_respondents VALUES (6, '-YmxseWWsKNqcFxz', 'simulated-6', false, 0, NULL, NULL, 0, 1798902020.3308587, 1798902020.3308587, NULL, false, 0, 0, '', '{}', '{}', NULL);
INSERT INTO public.survey_respondents VALUES (7, 'nV2FjHY-57DVWbb8', NULL, false, 0, NULL, NULL, 0, 1798902020.356371, 1798902020.356371, NULL, false, 0, 0, '', '{}', '{}', NULL);
INSERT INTO public.survey_respondents VALUES (1, 'pHkulSY8OOz80B3P', 'simulated-1', false, 13, 'complete', 0, 0, 1798902018.9757173, 1798902019.534703, 0.044, false, 0, 1, 'Pg7MKvJyLOGBMuXpuY2hxvHx', '{"SESSION_ID":"s1"}', '{"age":30.0,"purpose":"work","fare":62.5,"modes":["car"],"remarks":"Très bien"}', NULL);
INSERT INTO public.survey_respondents VALUES (2, 'IQewgQsoxJ0DC4Mt', 'simulated-2', false, 7, NULL, 1, 0, 1798902019.5718234, 1798902019.8502464, 0.038000000000000006, false, 0, 0, 'nHvFS1LcchRUceE6HoLfi8MZ', '{}', '{"age":30.0,"purpose":"leisure","fare":100.0,"modes":[]}', '{"values":[[125.0,10.0,2.0],[100.0,12.0,2.0],[100.0,10.0,0.0],[null,null,null]],"order":[1,2,0,3],"chosen_by":"holdout","step":null,"expected":null}');
SELECT pg_catalog.setval('public.survey_respondents_number_seq', 7, true);
ALTER TABLE ONLY public.survey_answers
    ADD CONSTRAINT survey_answers_pkey PRIMARY KEY (respondent, task);
ALTER TABLE ONLY public.survey_fieldwork
    ADD CONSTRAINT survey_fieldwork_pkey PRIMARY KEY (edition);
ALTER TABLE ONLY public.survey_format
    ADD CONSTRAINT survey_format_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.survey_priors
    ADD CONSTRAINT survey_priors_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.survey_respondents
    ADD CONSTRAINT survey_respondents_key_key UNIQUE (key);
ALTER TABLE ONLY public.survey_respondents
    ADD CONSTRAINT survey_respondents_panel_id_key UNIQUE (panel_id);
ALTER TABLE ONLY public.survey_respondents
    ADD CONSTRAINT survey_respondents_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.survey_answers
    ADD CONSTRAINT survey_answers_respondent_fkey FOREIGN KEY (respondent) REFERENCES public.survey_respondents(number) ON DELETE CASCADE;
