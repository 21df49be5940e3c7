"""The table of subcommands, with the text of `--help`."""

from dataclasses import dataclass
from textwrap import dedent


@dataclass(frozen=True)
class Command:
    """One subcommand of `recsweep`.

    Attributes:
        module: The module of `recsweep.cli` that implements it. It is imported only when the command runs.
        summary: Its line in `recsweep --help`.
        details: The body of `recsweep COMMAND --help`.
        resumable: Whether running it again after an interruption resumes its search.
        function: The name of its function, if that differs from the command's name.
    """

    module: str
    summary: str
    details: str
    resumable: bool = False
    function: str = ""


_COMMON_SETTINGS = """
    Common settings:
      search.trials=N  search.timeout=SECONDS  search.sampler=tpe|random|grid|coordinate  search.pruner=median|none
      search.metric=mae|rmse|auc|logloss|ndcg|recall|precision|hit_rate|mrr|map  search.cutoff=10
      search.metric=MODULE.FUNCTION search.direction=minimize|maximize
      workers=N  seed=N|0,1,2  device=cpu|cuda  out=DIR  study=NAME  lists=false  tracking.tags.NAME=TEXT
      must_beat=mean|biases|popularity|trending|history|DIR  must_match= (takes the same values)
      storage=URL  tracking.uri=URL  scheduler=ADDRESS
      data.path=FILE  data.test_path=FILE  data.sources=[grouplens,pypi]  data.liked_above=X  split.folds=N
      data.seen=exclude|keep  data.since=DATE  data.until=DATE  data.validation_path=FILE
      split.test_from=DATE  split.days=N  split.target=all|last  split.refit=false  data.ties=together|order
      data.min_rating=X  data.min_per_user=N  data.min_per_item=N
      data.target=[purchase]  data.events=[view,purchase]  model.event_weights.NAME
      data.context=[A,B]; `recsweep data --help` has the settings for reading files
      model.k  model.lambda1  model.lambda2  model.lambda3  model.theta  model.neighbours  model.biases
      model.graph=none|likes|cosine|attributes|FILE  model.init_scale  model.embed_dim  model.task  model.attributes
      model.penalty  model.unseen_weight  model.beta  model.c2  model.c3  model.alpha  model.rank
      model.dislike_weight  model.count_weight  model.half_life
      model.decay  model.backward  model.source_power  model.target_power  model.sharpness  model.recency
      optimizer.lr  optimizer.epochs  optimizer.patience  optimizer.batch_size  optimizer.weight_decay
      --cfg job prints the composed config, and trains nothing
    """

COMMANDS = {
    "sweep": Command(
        "tuning",
        "search hyperparameters, refit the best trial, and score it once on the test set",
        """
    One value fixes a hyperparameter, and Hydra's sweep syntax searches it. Repeat a command to resume its search.

      recsweep sweep model=immf
      recsweep sweep model=fm data=file data.path=ratings.csv
      recsweep sweep data=file data.path=orders.csv        (implicit feedback: model=ials, split by any times)
      recsweep sweep model=transitions data=file data.path=clicks.csv        (what comes next)
      recsweep sweep model.theta=1 model.k=16,32,64 'model.lambda2=tag(log,interval(1e-5,1e-2))'
      recsweep sweep 'model.lambda2=${model.lambda1}' 'out=runs/${now:%H%M}'
      recsweep sweep from=outputs/STUDY 'model.k=range(8,257)'        (warm start from that sweep's trials)
    """
        + _COMMON_SETTINGS,
        resumable=True,
    ),
    "train": Command(
        "tuning",
        "train and test one configuration, without a search",
        """
      recsweep train model=biasmf model.k=64
      recsweep train outputs/STUDY/best.yaml
    """
        + _COMMON_SETTINGS,
        resumable=True,
    ),
    "reproduce": Command(
        "tuning",
        "reproduce the IMMF paper's figures 4-7 and the FM post, with a verdict on each claim",
        """
    An override applies to each of the five sweeps that has that setting.

      recsweep reproduce
      recsweep reproduce data=file data.path=ratings.csv out=figures
    """,
        resumable=True,
    ),
    "compare": Command(
        "tuning",
        "tune several models with an equal budget, and rank them",
        """
    Each model is tuned over its wide search space, for 30 trials unless a budget is given. Ranking models are then
    blended. The output folder holds the best model.

      recsweep compare
      recsweep compare models=[biasmf,immf,bfm] search.timeout=60
      recsweep compare task=ranking        (the default for implicit feedback; task=click compares FM and LR)
    """
        + _COMMON_SETTINGS,
        resumable=True,
    ),
    "list": Command(
        "listing",
        "show past sweeps, with their best scores and folders",
        """
      storage=URL      the default is RECSWEEP_STORAGE, or else optuna.db in the working directory
    """,
        function="list_sweeps",
    ),
    "fit": Command(
        "retraining",
        "retrain a tuned model on new data, with optional quality gates",
        """
      from=DIR         the output folder of a run
      data.path=FILE   the interactions to train on, read with the run's data.* settings unless you override them
      out=DIR          a new folder, or one that fit wrote, whose model is replaced atomically
      must_beat=X      replace the model only if the new one beats X, a baseline or a run's folder, on the newest rows
      must_match=X     refuse only if the new model is significantly worse than X. X may be the same folder as
                       out=, and the gate passes while that folder has no model
      data.test_path=FILE    the rows for must_beat and must_match, in place of the newest rows of data.path
      force=true       replace the model even if the new data lacks most of its user-item pairs, or ends earlier
      seed=, workers=, device=, scheduler=, tracking.*    as for a sweep
    """,
    ),
    "evaluate": Command(
        "retraining",
        "score a saved model and the baselines on newer interactions",
        """
      from=DIR         the output folder of a run, or of fit
      data.path=FILE   only the rows that are new to the model are scored; any data.* setting can be given
      must_beat=X      fail unless the model beats X: popularity, trending, history, mean, biases or a run's folder
      must_match=X     fail only if the model is significantly worse than X
      search.metric=, search.cutoff=    the defaults are the run's
      out=DIR          write summary.json here
    """,
    ),
    "recommend": Command(
        "inference",
        "recommend items to one user, a new user or all users",
        """
      from=DIR         the output folder of a run
      user=ID          without it, the lists of all users are written as CSV
      ratings=...      a new user's ratings: a file of item and rating, or ITEM:RATING,ITEM:RATING
      items=...        the items that a new user has interacted with or liked, oldest first: a file, or ITEM,ITEM.
                       With user=, they are added to that user's history as the newest. A file can also
                       have a column of event types and a column of times
      context.NAME=X   the value of a data.context field; a field that is left out is set to its average
      missing=0        the values in ratings= that mean "not rated"
      exclude=...      items to leave out: a file, or ITEM,ITEM; it can be repeated
      only=...         the items that may be listed, in the same forms
      seen=keep        also list items that the user has interacted with; the default is the sweep's data.seen
      order=prediction order by the predicted rating or click, and not by the saved ranker
      n=10             the length of a list
      min_ratings=N    leave out items with fewer than N interactions (default: none; up to 20 with order=prediction)
      out=FILE         write CSV here, or Parquet or JSON Lines for FILE.parquet or FILE.jsonl
    """,
    ),
    "predict": Command(
        "inference",
        "score a file of user and item pairs",
        """
      from=DIR         the output folder of a run
      pairs=FILE       a table with a user, an item and any context; its other columns are copied to the output
      columns=[U,I]    the names or positions of the user and item columns, if they are not recognised
      new_ids=true     score the file even if the model knows almost none of its users or items
      encoding=, separator=, header=, quotes=, layout=, item_separator=, missing_ids=    as for `recsweep data`
      out=FILE         write CSV here, or Parquet or JSON Lines for FILE.parquet or FILE.jsonl
    """,
    ),
    "similar": Command(
        "inference",
        "list the items that are most similar to an item",
        """
      from=DIR         the output folder of a run
      item=ID
      n=10             the length of the list
      min_ratings=N    leave out items with fewer ratings (20, or less on small data)
      out=FILE         write CSV here, or Parquet or JSON Lines for FILE.parquet or FILE.jsonl
    """,
    ),
    "data": Command(
        "tuning",
        "fetch or read a data set, and describe it",
        """
      recsweep data data=ml100k
      recsweep data data=file data.path=ratings.csv data.columns=[customer,sku,stars] data.missing=0
      recsweep data data=file data.path=orders.parquet data.columns.count=quantity

    If a file is ambiguous, the error names the setting to add:
      data.columns.user|item|rating|time|event|count|title  data.context=[A,B]  data.layout=lists|baskets
      data.item_separator  data.missing_ids=[NA]  data.missing  data.scale=[LOW,HIGH]  data.encoding  data.separator
      data.header  data.quotes  data.day_first  data.year_first  data.new_ids  data.since  data.until

    In a log of several event types:  data.target=[TYPE] names those to predict, and data.events=[A,B] those to keep
    Filters, each with the number of rows that it drops:  data.min_rating=X  data.min_per_user=N  data.min_per_item=N
    """,
    ),
}


def overview() -> str:
    """Return the text of `recsweep --help`."""
    lines = [f"  {name:<11}{command.summary}" for name, command in COMMANDS.items()]
    hints = ["`recsweep COMMAND --help` says more.", "RECSWEEP_DEBUG=1 shows tracebacks and the libraries' logs."]
    return "\n".join(["usage: recsweep COMMAND [key=value ...]", "", *lines, "", *hints])


def command_help(name: str) -> str:
    """Return the text of `recsweep NAME --help`, with the choices of any config groups that the command takes."""
    command = COMMANDS[name]
    text = f"usage: recsweep {name} [key=value ...]\n\n{name}: {command.summary}.\n{dedent(command.details)}"
    if command.module != "tuning":
        return text.rstrip()
    from recsweep.config.groups import GROUPS, choices

    groups = GROUPS if command.details.endswith(_COMMON_SETTINGS) else ("data",)
    return "\n".join([text, "Groups:", *(f"  {group}={'|'.join(choices(group))}" for group in groups)])
