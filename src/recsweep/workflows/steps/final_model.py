"""Turning tuned hyperparameters into a model that can be saved."""

import json
from dataclasses import dataclass, replace
from typing import Self

from recsweep.config.plan import Plan
from recsweep.config.schema import Config
from recsweep.config.space import Params
from recsweep.data import Dataset
from recsweep.data.activity import active_period
from recsweep.evaluation.results import Recipe
from recsweep.evaluation.training import refit
from recsweep.models.trending import Trending
from recsweep.scorers.base import Scorer
from recsweep.search.pools import Submit
from recsweep.search.trials import Trial
from recsweep.serving.recipe import SavedRecipe, TunedRanker
from recsweep.serving.saved_model import SavedModel
from recsweep.splitting.folds import Folds
from recsweep.tasks.ranking import list_task
from recsweep.workflows.steps.inputs import Inputs
from recsweep.workflows.steps.ranker import ranker_recipe

_MIN_NOISE = 0.01


@dataclass(frozen=True)
class TunedModel:
    """One configuration, with its tuned number of epochs and its ranker, if it has one.

    Attributes:
        recipe: What a worker needs to train the model.
        saved_recipe: The tuned values as they are stored with the model, for `recsweep fit`.
    """

    config: Config
    recipe: Recipe
    saved_recipe: SavedRecipe

    @classmethod
    def of(
        cls,
        config: Config,
        plan: Plan,
        params: Params,
        epochs: int,
        validation: dict[str, float],
        ranker: TunedRanker | None = None,
        trending_half_life: float | None = None,
    ) -> Self:
        """Describe the trial of `plan` that has these `params`."""
        data = {"data.seen": config.data.seen, "data.liked_above": config.data.liked_above}
        settings = json.loads(json.dumps(plan.settings(params) | data | {"seed": plan.seed}))  # as it will be loaded
        return cls(config, plan.recipe(params), SavedRecipe(settings, epochs, validation, ranker, trending_half_life))

    @classmethod
    def of_trial(cls, inputs: Inputs, trial: Trial, ranker: TunedRanker | None) -> Self:
        """Describe a trial of a sweep, with the half-life of the sweep's `trending` baseline."""
        plan = inputs.plan
        model = plan.recipe(trial.params).model
        own_half_life = model.half_life if isinstance(model, Trending) else None
        half_life = own_half_life or list_task(plan.task).trending_half_life(inputs.folds, plan.metric)
        return cls.of(inputs.config, plan, trial.params, trial.epoch or 0, trial.scores, ranker, half_life)

    def train(self, submit: Submit, data: Dataset, folds: Folds, fold: int | None = None) -> SavedModel:
        """Train and package the model on `folds.training(fold)`. The workers behind `submit` must hold those folds."""
        tuned = self.saved_recipe.ranker
        scorer = submit(refit, self.recipe, fold, self.saved_recipe.epochs)
        ranker = submit(refit, ranker_recipe(tuned, self.config), fold, tuned.epochs) if tuned else None
        return self.package(scorer.result(), ranker.result() if ranker else None, data, folds, fold)

    def package(
        self, scorer: Scorer, ranker: Scorer | None, data: Dataset, folds: Folds, fold: int | None = None
    ) -> SavedModel:
        """Package scorers that were trained on `folds.training(fold)` with their ids, histories and recipe."""
        task = self.recipe.task
        noise = max(task.noise(self.saved_recipe.validation, folds.scale), _MIN_NOISE)
        times = data.interactions.times
        return SavedModel(
            scorer=scorer,
            training=replace(folds.training_info(fold), noise=noise),
            users=data.users.ids,
            items=data.items.ids,
            titles=data.items.titles,
            kind=data.kind,
            task=self.recipe.model.task,
            context=data.context if self.recipe.model.uses_context else (),
            ranker=ranker,
            keeps_seen=task.list_options.keeps_seen,
            follows_time=self.config.splitter.follows_time,
            predicts_last=task.for_ranking and self.config.split.target == "last",
            period=None if times is None else active_period(times),
            columns=data.columns,
            recipe=self.saved_recipe,
        )
