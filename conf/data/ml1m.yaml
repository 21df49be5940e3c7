name: ml1m
sources: [grouplens]
archive:
  url: https://files.grouplens.org/datasets/movielens/ml-1m.zip
  md5: "c4d9eecfca2ab87c1945afe126590906"
