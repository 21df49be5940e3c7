"""Studies of release 0.1.0, which hashed no plug-in's source and did not stratify clicks."""

import math
from typing import TYPE_CHECKING

from recsweep.config.schema import Config
from recsweep.data import Dataset
from recsweep.evaluation.results import TrainingFailed
from recsweep.evaluation.training import validate
from recsweep.search.identity import SOURCE, STRATIFIED, study_name
from recsweep.search.storage import open_storage
from recsweep.search.study import Study, find_study, stored_identities
from recsweep.search.trials import ranked
from recsweep.util.progress import note, step

if TYPE_CHECKING:
    from recsweep.workflows.steps.inputs import Inputs


def stored_name(inputs: "Inputs") -> str:
    """Return the name under which the study is stored.

    Release 0.1.0 left a plug-in model's source out of its study's identity and name. Such a study is adopted if the
    current source still reproduces its best trial's scores.
    """
    config = inputs.config
    identity = inputs.identity
    name = study_name(config, inputs.data, identity)
    if SOURCE not in identity:
        return name
    sourceless = {key: value for key, value in identity.items() if key != SOURCE}
    old_name = study_name(config, inputs.data, sourceless)
    with open_storage(config.storage, old_name) as storage:
        old = find_study(storage, old_name)
        if old and old.identity == identity:
            return old_name
        if old and old.identity == sourceless and (name == old_name or not find_study(storage, name)):
            study = Study(storage, old_name, sourceless, inputs.plan)
            if _scores_the_same(inputs, study):
                study.redefine(identity)
                return old_name
            note(f"The model no longer gives the scores of study {old_name}, so that study is left as it is.")
    return name


def _scores_the_same(inputs: "Inputs", study: Study) -> bool:
    """Check that the model reproduces the scores of the study's best trial on the first fold."""
    if not (complete := ranked(study.trials, inputs.plan.metric)):
        return not study.trials
    best = complete[0]
    with step("Checking the model against its study"), inputs.workers.start(inputs.folds, study.uid) as submit:
        try:
            scores = submit(validate, inputs.plan.recipe(best.params), 0).result().scores
        except TrainingFailed:
            return False
    return all(math.isclose(scores[name], score, rel_tol=1e-6) for name, score in best.folds[0].scores.items())


def has_unstratified_study(data: Dataset, config: Config) -> bool:
    """Check whether the storage has a study of this data that 0.1.0 split without stratifying the clicks.

    If so, the data stays unstratified in that storage, so that its studies resume and share one test set.
    """
    with open_storage(config.storage) as storage:
        identities = stored_identities(storage)
    return any(identity.get("data.hash") == data.digest and STRATIFIED not in identity for identity in identities)
