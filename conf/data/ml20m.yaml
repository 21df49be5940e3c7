name: ml20m
sources: [grouplens]
archive:
  url: https://files.grouplens.org/datasets/movielens/ml-20m.zip
  md5: "cd245b17a1ae2cc31bb14903e1204af3"
