name: ml_latest_small
sources: [grouplens]
archive:
  url: https://files.grouplens.org/datasets/movielens/ml-latest-small.zip
  md5: "31a303aabbc519bd33d025e44d6c2570"
