BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('v3.2.0.a');
CREATE TABLE studies (
	study_id INTEGER NOT NULL, 
	study_name VARCHAR(512) NOT NULL, 
	PRIMARY KEY (study_id)
);
INSERT INTO "studies" VALUES(1,'immf-ratings.csv-91058cba');
CREATE TABLE study_directions (
	study_direction_id INTEGER NOT NULL, 
	direction VARCHAR(8) NOT NULL, 
	study_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	PRIMARY KEY (study_direction_id), 
	UNIQUE (study_id, objective), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_directions" VALUES(1,'MINIMIZE',1,0);
CREATE TABLE study_system_attributes (
	study_system_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_system_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'recsweep','{"format": 1, "uid": "7e644347bce84a0eb0cda1def3878785", "identity": {"model._target_": "recsweep.models.mf.MatrixFactorisation", "model.name": "immf", "model.k": 25, "model.lambda1": 0.003, "model.biases": true, "model.init_scale": 0.1, "model.graph": "likes", "model.lambda2": 0.001, "model.lambda3": 0.1, "model.theta": 1.0, "model.neighbours": 32, "optimizer.name": "sgd", "optimizer.lr": 0.005, "optimizer.epochs": 6, "optimizer.patience": 5, "optimizer.batch_size": null, "optimizer.weight_decay": 0.0, "data.hash": "78fc6f9e8b5c517f", "data.liked_above": null, "split.name": "holdout", "split.folds": 2, "split.shuffle": true, "split.test": 0.2, "split.validation": 0.1, "split.refit": true, "search.sampler": "tpe", "search.pruner": "median", "search.parallel": 4, "search.repeats": 1, "search.checkpoints": [], "search.metric": "mae", "search.space.model.k": "tag(log,int(interval(8,128)))", "search.space.model.lambda2": "tag(log,interval(1e-5,1e-1))", "search.space.model.lambda3": "tag(log,interval(1e-4,1))", "search.space.model.theta": "tag(log,interval(1e-5,30))", "search.order": ["model.k", "model.lambda2", "model.lambda3", "model.theta"], "seed": 0, "device": "cpu"}}');
INSERT INTO "study_user_attributes" VALUES(2,1,'final','{"origin": {"study": "7e644347bce84a0eb0cda1def3878785", "best_trial": 0, "titles": "74234e98"}, "winner": 0, "assessment": {"baselines": {"mean": {"mae": 1.0, "rmse": 1.1547005383792515}, "biases": {"mae": 0.8953149343530337, "rmse": 1.0885724041945586}, "popularity": {"ndcg_at_10": 0.8769765845238192, "recall_at_10": 1.0}}, "test": {"mae": 0.956051423214376, "rmse": 1.0962110294287069, "ndcg_at_10": 0.8343759487178509, "recall_at_10": 1.0}, "interval": {"estimate": 0.956051423214376, "low": 0.7406574435255957, "high": 1.1714454029031562}, "segments": {"light users": {"ratings": 12, "scores": {"model": 0.956051423214376, "mean": 1.0, "biases": 0.8953149343530337}}, "warm pairs": {"ratings": 12, "scores": {"model": 0.956051423214376, "mean": 1.0, "biases": 0.8953149343530337}}}}}');
CREATE TABLE trial_heartbeats (
	trial_heartbeat_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	heartbeat DATETIME NOT NULL, 
	PRIMARY KEY (trial_heartbeat_id), 
	UNIQUE (trial_id), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_intermediate_values (
	trial_intermediate_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	intermediate_value FLOAT, 
	intermediate_value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_intermediate_value_id), 
	UNIQUE (trial_id, step), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_intermediate_values" VALUES(1,1,0,7.09986246680879617976e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(2,1,1,1.06795252192144585201e+00,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(3,2,0,7.19236950506456196308e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(4,2,1,1.08619710145285353064e+00,'FINITE');
CREATE TABLE trial_params (
	param_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	param_name VARCHAR(512), 
	param_value FLOAT, 
	distribution_json TEXT, 
	PRIMARY KEY (param_id), 
	UNIQUE (trial_id, param_name), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_params" VALUES(1,1,'model.k',25.0,'{"name": "IntDistribution", "attributes": {"log": true, "step": 1, "low": 8, "high": 128}}');
INSERT INTO "trial_params" VALUES(2,1,'model.lambda2',0.001,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 1e-05, "high": 0.1, "log": true}}');
INSERT INTO "trial_params" VALUES(3,1,'model.lambda3',0.1,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.0001, "high": 1.0, "log": true}}');
INSERT INTO "trial_params" VALUES(4,1,'model.theta',1.0,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 1e-05, "high": 30.0, "log": true}}');
INSERT INTO "trial_params" VALUES(5,2,'model.k',119.0,'{"name": "IntDistribution", "attributes": {"log": true, "step": 1, "low": 8, "high": 128}}');
INSERT INTO "trial_params" VALUES(6,2,'model.lambda2',2.80972804161557106715e-04,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 1e-05, "high": 0.1, "log": true}}');
INSERT INTO "trial_params" VALUES(7,2,'model.lambda3',8.10618689497311195601e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.0001, "high": 1.0, "log": true}}');
INSERT INTO "trial_params" VALUES(8,2,'model.theta',4.75458655918409674916e-05,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 1e-05, "high": 30.0, "log": true}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'recsweep','{"number": 0, "state": "complete", "params": {"model.k": 25, "model.lambda2": 0.001, "model.lambda3": 0.1, "model.theta": 1.0}, "folds": [{"scores": {"mae": 0.7099862466808796, "rmse": 0.9536011207736423}, "epoch": 6, "checkpoints": {}, "losses": {}, "curve": {}}, {"scores": {"mae": 1.0679525219214459, "rmse": 1.2382067765250708}, "epoch": 6, "checkpoints": {}, "losses": {}, "curve": {}}], "mean": {"scores": {"mae": 0.8889693843011628, "rmse": 1.0959039486493567}, "epoch": 6, "checkpoints": {}, "losses": {"1": 1.2344257123719824, "2": 1.2016642323675721, "3": 1.1702684080446488, "4": 1.1401727488322044, "5": 1.111315152483931, "6": 1.0836369077267893}, "curve": {"1": 0.9147567515822933, "2": 0.9087494585546665, "3": 0.9031528515467168, "4": 0.8982921775532304, "5": 0.8935278124384542, "6": 0.8889693843011628}}, "reason": "", "started": 1798705574.61435, "finished": 1798705575.9313467, "elapsed": 1.3187078639998617, "code": "0.1.0+693bb17925"}');
INSERT INTO "trial_user_attributes" VALUES(2,2,'recsweep','{"number": 1, "state": "complete", "params": {"model.k": 119, "model.lambda2": 0.0002809728041615571, "model.lambda3": 0.8106186894973112, "model.theta": 4.754586559184097e-05}, "folds": [{"scores": {"mae": 0.7192369505064562, "rmse": 0.9210795554072666}, "epoch": 6, "checkpoints": {}, "losses": {}, "curve": {}}, {"scores": {"mae": 1.0861971014528535, "rmse": 1.245637833910993}, "epoch": 6, "checkpoints": {}, "losses": {}, "curve": {}}], "mean": {"scores": {"mae": 0.9027170259796549, "rmse": 1.0833586946591298}, "epoch": 6, "checkpoints": {}, "losses": {"1": 1.312349666763718, "2": 1.2651500784171126, "3": 1.220701149509599, "4": 1.178796531477322, "5": 1.139249491893376, "6": 1.1018898892216384}, "curve": {"1": 0.9328070286962127, "2": 0.9264053344134784, "3": 0.920203928593158, "4": 0.9141940963357532, "5": 0.9083676728284142, "6": 0.9027170259796549}}, "reason": "", "started": 1798705574.625434, "finished": 1798705575.991973, "elapsed": 1.379364520999843, "code": "0.1.0+693bb17925"}');
CREATE TABLE trial_values (
	trial_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	value FLOAT, 
	value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_value_id), 
	UNIQUE (trial_id, objective), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_values" VALUES(1,1,0,8.88969384301162790507e-01,'FINITE');
INSERT INTO "trial_values" VALUES(2,2,0,9.02717025979654863476e-01,'FINITE');
CREATE TABLE trials (
	trial_id INTEGER NOT NULL, 
	number INTEGER, 
	study_id INTEGER, 
	state VARCHAR(8) NOT NULL, 
	datetime_start DATETIME, 
	datetime_complete DATETIME, 
	PRIMARY KEY (trial_id), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2026-12-31 08:26:14.614350','2026-12-31 08:26:15.931347');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2026-12-31 08:26:14.625434','2026-12-31 08:26:15.991973');
CREATE TABLE version_info (
	version_info_id INTEGER NOT NULL, 
	schema_version INTEGER, 
	library_version VARCHAR(256), 
	PRIMARY KEY (version_info_id), 
	CHECK (version_info_id=1)
);
INSERT INTO "version_info" VALUES(1,12,'5.1.0');
CREATE UNIQUE INDEX ix_studies_study_name ON studies (study_name);
CREATE INDEX ix_trials_study_id ON trials (study_id);
COMMIT;
