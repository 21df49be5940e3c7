name: ml10m
sources: [grouplens]
archive:
  url: https://files.grouplens.org/datasets/movielens/ml-10m.zip
  md5: "ce571fd55effeba0271552578f2648bd"
